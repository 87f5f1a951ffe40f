route:
  destinations: [console]
  # After 2 new incidents in 5 minutes in one cluster, the rest are one page.
  storm: {by: [cluster]}

destinations:
  - name: console
    log: {}

# Unlike the built-in heartbeat, this one also pages when beats just stop.
# Try it: docker compose stop prometheus
heartbeats:
  - name: prometheus
    matchers: ['alertname="Watchdog"']
    missing_for: 2m

# Behind Docker's port mapping the browser is not on loopback. compose.yaml
# publishes the port on 127.0.0.1 only; set tokens before you publish it further.
auth: {open: true}

store:
  redis:
    url: redis://redis:6379/0

alertmanagers:
  - urls: ["http://alertmanager:9093"]
