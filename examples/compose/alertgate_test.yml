# Run with: alertgate test examples/compose/alertgate_test.yml

config_file: alertgate.yml

tests:
  - name: A Watchdog that keeps coming tells nobody
    until: 1h
    alerts:
      - {at: 0s, fire: &beat {alertname: Watchdog, severity: none}, repeat_every: 30s}
    notifications: []

  - name: One that stops is an incident, until it is back
    until: 20m
    alerts:
      - {at: 0s, fire: *beat}
      - {at: 10m, fire: *beat, repeat_every: 30s}
    notifications:
      - {at: 2m, destination: console, kind: open, severity: critical}
      - {at: 16m, destination: console, kind: close}
