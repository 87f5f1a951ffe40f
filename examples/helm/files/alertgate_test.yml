# Run with: alertgate test examples/helm/files/alertgate_test.yml

config_file: alertgate.yml

tests:
  - name: The cluster whose Watchdog stops pages, and the other does not
    until: 30m
    alerts:
      - {at: 0s, fire: {alertname: Watchdog, severity: none, cluster: eu}}
      - {at: 0s, fire: {alertname: Watchdog, severity: none, cluster: us}, repeat_every: 90s}
    notifications:
      - {at: 10m, destination: pager, kind: open, labels: {cluster: eu}}
      - {at: 10m, destination: chat, kind: open, labels: {cluster: eu}}
