route:
  destinations: [console]

destinations:
  - name: console
    log: {}

store:
  redis:
    url: redis://redis:6379/0

alertmanagers:
  - urls: ["http://alertmanager:9093"]
