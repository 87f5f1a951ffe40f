# For the alert rules of kube-prometheus: warnings go to Slack, and criticals also page.
# Test changes with: alertgate test configs/kube-prometheus_test.yml

fingerprint:
  # Raise it whenever you change the fields. The built-in ones are version 2.
  version: 3
  fields:
    # The first five are the built-in ones.
    # Grafana calls every no-data alert DatasourceNoData, and puts the rule in rulename.
    - name: rule
      from: [[alertname, rulename, rule_id]]
      required: true
    - name: scope
      from: [[scope_id, namespace, exported_namespace, service.namespace, service_namespace,
              service, exported_service, service.name, service_name]]
    - name: job
      from: [[job, exported_job]]
    # Grafana's folder, and the objective of Sloth or Pyrra.
    - name: source
      from: [[grafana_folder, sloth_id, slo]]
    # kube-prometheus sets no such label. Give each Prometheus its own
    # spec.externalLabels.cluster, or the same alert in two clusters is one incident.
    - name: environment
      from: [[environment, env, deployment.environment, deployment_environment,
              deployment.environment.name, deployment_environment_name, cluster]]

    # One incident for each machine. Only node-exporter's instance names one:
    # on most other alerts it is the address of kube-state-metrics or of a pod.
    - name: host
      matchers: ['job="node-exporter"']
      from: [instance]
      replace: [{regex: '(.+):\d+', with: $1}]
    # Alerts about a pod or a volume can carry node too, and must not split by it.
    - name: node
      matchers: ['alertname=~"KubeNode.+|Kubelet.+"']
      from: [node]

    # One incident for each workload or volume. Never pod: a replacement has a new name.
    - name: workload
      from: [deployment, statefulset, daemonset, horizontalpodautoscaler, persistentvolumeclaim]
    # The runs of a CronJob differ only by the number at the end.
    - name: batch_job
      matchers: ['alertname=~"KubeJob.+"']
      from: [job_name]
      replace: [{regex: '(.+)-\d{8,}', with: $1}]
    # These name no workload, and the container is the nearest thing.
    # On other alerts it can be the exporter's own.
    - name: container
      matchers: ['alertname=~"KubePodCrashLooping|KubeContainerWaiting|CPUThrottlingHigh"']
      from: [container]

route:
  destinations: [chat]
  # After 2 new incidents in 5 minutes in one cluster, the rest are one page.
  storm: {by: [cluster]}
  # kube-prometheus ships group_interval: 5m and repeat_interval: 12h, which the
  # default resolve_after and stale_after just cover. Prefer the shorter ones of
  # examples/alertmanager.yml: a reminder goes out only with a repeat.
  routes:
    # These keep their rule's severity, so one broken data source would page for every rule.
    - matchers: ['alertname=~"DatasourceNoData|DatasourceError"']
      destinations: [chat]

    - min_severity: critical
      destinations: [pager, chat]

destinations:
  - name: pager
    pagerduty:
      routing_key_file: secrets/pagerduty.key

  - name: chat
    slack:
      token_file: secrets/slack.token
      channel: "#alerts"

# To be paged when Prometheus dies, have Alertmanager send Watchdog here too,
# as examples/helm/stack-values.yaml does.

# kube-prometheus inhibits alerts, and Alertmanager sends no resolve for those.
# List every peer to close them before stale_after, and let alertgate through
# Alertmanager's NetworkPolicy.
# alertmanagers:
#   - urls:
#       - http://alertmanager-main-0.alertmanager-operated.monitoring.svc:9093
#       - http://alertmanager-main-1.alertmanager-operated.monitoring.svc:9093
#       - http://alertmanager-main-2.alertmanager-operated.monitoring.svc:9093
