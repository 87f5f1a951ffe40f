# Unit tests of the starter. Run them with: alertgate test configs/alertgate_test.yml
# The format is described in docs/commands.md.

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
