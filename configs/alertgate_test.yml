# Unit tests of the starter. Run them with: alertgate test configs/alertgate_test.yml
# The format is described in docs/api-and-commands.md.

config_file: alertgate.yml

tests:
  - name: A warning goes to chat alone, and closes once it has stayed clear
    alerts:
      - at: 0s
        fire: &warning {alertname: DiskFull, service: db, instance: db-1, severity: warning}
        annotations: {summary: The disk is 85% full}
      - {at: 30m, resolve: *warning}
    notifications:
      - {at: 0s, destination: chat, kind: open, severity: warning, text: The disk is 85% full}
      - {at: 36m, destination: chat, kind: close}

  - name: A critical pages once, however many instances have it
    until: 3m
    alerts:
      - {at: 0s, fire: &critical {alertname: DiskFull, service: db, instance: db-1, severity: critical}}
      - {at: 1m, fire: {alertname: DiskFull, service: db, instance: db-2, severity: critical}}
      - {at: 2m, fire: {alertname: DiskFull, service: db, instance: db-3, severity: P1}}
    notifications:
      - {at: 0s, destination: pager, kind: open, labels: {service: db}}
      - {at: 0s, destination: chat, kind: open}

  - name: A warning that turns critical pages at once
    until: 30m
    alerts:
      - {at: 0s, fire: *warning}
      - {at: 5m, fire: *critical}
    notifications:
      - {at: 0s, destination: chat, kind: open, severity: warning}
      - {at: 5m, destination: chat, kind: escalate, severity: critical}
      - {at: 5m, destination: pager, kind: open, severity: critical}

  - name: A short flap is one incident
    alerts:
      - {at: 0s, fire: *warning}
      - {at: 5m, resolve: *warning}
      - {at: 10m, fire: *warning}
      - {at: 15m, resolve: *warning}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 21m, destination: chat, kind: close}

  - name: A warning that returns within the cooldown waits for max_hold
    until: 1h
    alerts:
      - {at: 0s, fire: *warning}
      - {at: 5m, resolve: *warning}
      - {at: 20m, fire: *warning}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 11m, destination: chat, kind: close}
      - {at: 30m, destination: chat, kind: open}

  - name: A critical that returns does not wait
    until: 1h
    alerts:
      - {at: 0s, fire: *critical}
      - {at: 5m, resolve: *critical}
      - {at: 20m, fire: *critical}
    notifications:
      - {at: 0s, destination: pager, kind: open}
      - {at: 0s, destination: chat, kind: open}
      - {at: 11m, destination: pager, kind: close}
      - {at: 11m, destination: chat, kind: close}
      - {at: 20m, destination: pager, kind: open}
      - {at: 20m, destination: chat, kind: open}

  - name: What keeps firing is brought up every four hours
    alerts:
      - {at: 0s, fire: *warning, repeat_every: 1h}
      - {at: 9h, resolve: *warning}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 4h, destination: chat, kind: remind}
      - {at: 8h, destination: chat, kind: remind}
      - {at: 9h6m, destination: chat, kind: close}

  - name: The watchdog tells nobody
    until: 1d
    alerts:
      - {at: 0s, fire: {alertname: Watchdog, severity: none}, repeat_every: 1h}
    notifications: []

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
