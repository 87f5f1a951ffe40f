# Run with: alertgate test configs/kube-prometheus_test.yml

config_file: kube-prometheus.yml

tests:
  - name: Node alerts are one incident for each machine, whatever the disk or the exporter's pod
    until: 5m
    alerts:
      - at: 0s
        fire: &disk
          alertname: NodeFilesystemAlmostOutOfSpace
          severity: warning
          cluster: eu
          namespace: monitoring
          job: node-exporter
          pod: node-exporter-x7k2p
          instance: worker-1
          mountpoint: /
      - {at: 1m, fire: {<<: *disk, mountpoint: /var, pod: node-exporter-9fj4d, instance: "worker-1:9100"}}
      - {at: 2m, fire: {<<: *disk, instance: worker-2}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {instance: worker-1}}
      - {at: 2m, destination: chat, kind: open, labels: {instance: worker-2}}

  - name: A disk that turns critical escalates its incident, and pages
    until: 15m
    alerts:
      - {at: 0s, fire: *disk}
      - {at: 10m, fire: {<<: *disk, severity: critical}}
    notifications:
      - {at: 0s, destination: chat, kind: open, severity: warning}
      - {at: 10m, destination: chat, kind: escalate, severity: critical}
      - {at: 10m, destination: pager, kind: open, severity: critical}

  - name: Node alerts from kube-state-metrics split by node, not by its own address
    until: 5m
    alerts:
      - at: 0s
        fire: &node {alertname: KubeNodeNotReady, severity: warning, job: kube-state-metrics, instance: "10.0.0.7:8443", node: worker-1}
      - {at: 1m, fire: {<<: *node, instance: "10.0.3.2:8443"}}
      - {at: 2m, fire: {<<: *node, node: worker-2}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {node: worker-1}}
      - {at: 2m, destination: chat, kind: open, labels: {node: worker-2}}

  - name: Clusters are kept apart, and each closes on its own
    until: 30m
    alerts:
      - {at: 0s, fire: *disk}
      - {at: 1m, fire: {<<: *disk, cluster: us}}
      - {at: 10m, resolve: *disk}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {cluster: eu}}
      - {at: 1m, destination: chat, kind: open, labels: {cluster: us}}
      - {at: 16m, destination: chat, kind: close, labels: {cluster: eu}}

  - name: The crashing pods of one container are one incident, on any node
    until: 5m
    alerts:
      - at: 0s
        fire: &crash {alertname: KubePodCrashLooping, severity: warning, job: kube-state-metrics, namespace: shop, container: cart, pod: cart-6d5f8-a}
      - {at: 1m, fire: {<<: *crash, pod: cart-6d5f8-b, node: worker-2}}
      - {at: 2m, fire: {<<: *crash, container: search, pod: search-0}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {container: cart}}
      - {at: 2m, destination: chat, kind: open, labels: {container: search}}

  - name: Deployments in one namespace are kept apart
    until: 5m
    alerts:
      - at: 0s
        fire: &replicas {alertname: KubeDeploymentReplicasMismatch, severity: warning, job: kube-state-metrics, namespace: shop, deployment: cart}
      - {at: 1m, fire: {<<: *replicas, deployment: search}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {deployment: cart}}
      - {at: 1m, destination: chat, kind: open, labels: {deployment: search}}

  - name: The failed runs of a CronJob are one incident
    until: 5m
    alerts:
      - at: 0s
        fire: &run {alertname: KubeJobFailed, severity: warning, job: kube-state-metrics, namespace: shop, job_name: backup-29540160}
      - {at: 1m, fire: {<<: *run, job_name: backup-29540161}}
      - {at: 2m, fire: {<<: *run, job_name: migrate}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {job_name: backup-29540160}}
      - {at: 2m, destination: chat, kind: open, labels: {job_name: migrate}}

  - name: Watchdog and InfoInhibitor tell nobody
    until: 1d
    alerts:
      - {at: 0s, fire: {alertname: Watchdog, severity: none}, repeat_every: 12h}
      - {at: 0s, fire: {alertname: InfoInhibitor, severity: none, namespace: shop}, repeat_every: 12h}
    notifications: []

  - name: A critical Grafana rule pages when it fires, but not when it has no data
    until: 15m
    alerts:
      - {at: 0s, fire: {alertname: DatasourceNoData, rulename: QueueBacklog, severity: critical}}
      - {at: 1m, fire: {alertname: DatasourceError, rulename: SlowCheckout, severity: critical}}
      - {at: 10m, fire: {alertname: QueueBacklog, severity: critical}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {rulename: QueueBacklog}}
      - {at: 1m, destination: chat, kind: open, labels: {rulename: SlowCheckout}}
      - {at: 10m, destination: chat, kind: open, labels: {alertname: QueueBacklog}}
      - {at: 10m, destination: pager, kind: open, labels: {alertname: QueueBacklog}}

  - name: A slow flap must stay clear for longer the second time
    alerts:
      - {at: 0s, fire: &pod {alertname: Down, namespace: shop, pod: cart-1, severity: warning}}
      - {at: 60m, resolve: *pod}
      - {at: 80m, fire: *pod}
      - {at: 85m, resolve: *pod}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 66m, destination: chat, kind: close}
      - {at: 80m, destination: chat, kind: open}
      - {at: 125m, destination: chat, kind: close}

  - name: A pod that joins is named five minutes later
    until: 30m
    alerts:
      - {at: 0s, fire: *pod}
      - {at: 10m, fire: {<<: *pod, pod: cart-2}}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 15m, destination: chat, kind: remind, text: cart-2}

  - name: One pod that becomes ten escalates
    until: 31m
    alerts:
      - {at: 0s, fire: *pod}
      - {at: 30m, fire: {<<: *pod, pod: cart-2}}
      - {at: 30m, fire: {<<: *pod, pod: cart-3}}
      - {at: 30m, fire: {<<: *pod, pod: cart-4}}
      - {at: 30m, fire: {<<: *pod, pod: cart-5}}
      - {at: 30m, fire: {<<: *pod, pod: cart-6}}
      - {at: 30m, fire: {<<: *pod, pod: cart-7}}
      - {at: 30m, fire: {<<: *pod, pod: cart-8}}
      - {at: 30m, fire: {<<: *pod, pod: cart-9}}
      - {at: 30m, fire: {<<: *pod, pod: cart-10}}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 30m, destination: chat, kind: escalate, text: 10 alerts}

  - name: After two incidents in one cluster the rest are one storm, and another cluster is told at once
    until: 3m
    alerts:
      - {at: 0s, fire: &eu {alertname: Down, cluster: eu, service: a, severity: warning}}
      - {at: 10s, fire: {<<: *eu, service: b}}
      - {at: 20s, fire: {<<: *eu, service: c}}
      - {at: 25s, fire: {<<: *eu, service: d}}
      - {at: 30s, fire: {<<: *eu, service: e}}
      - {at: 40s, fire: {<<: *eu, cluster: us}}
    notifications:
      - {at: 0s, destination: chat, kind: open, labels: {service: a}}
      - {at: 10s, destination: chat, kind: open, labels: {service: b}}
      - {at: 40s, destination: chat, kind: open, labels: {cluster: us}}
      - {at: 50s, destination: chat, kind: open, labels: {cluster: eu}}
