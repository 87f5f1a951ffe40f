# Everything is posted to Slack, and criticals also page.
# configs/kube-prometheus.yml has fingerprints and routes made for its rules.
route:
  destinations: [chat]
  # After 2 new incidents in 5 minutes in one cluster, the rest are one page.
  storm: {by: [cluster]}
  routes:
    - min_severity: critical
      destinations: [pager, chat]

destinations:
  - name: pager
    pagerduty:
      routing_key_file: /etc/alertgate/secrets/pagerduty.key
    fallback: chat

  - name: chat
    slack:
      token_file: /etc/alertgate/secrets/slack.token
      channel: "#alerts"

# Unlike the built-in heartbeat, this one also pages after 10 minutes with no beat, as
# when Alertmanager dies. ../stack-values.yaml repeats Watchdog often enough.
heartbeats:
  - name: prometheus
    matchers: ['alertname="Watchdog"']
    by: [cluster]

auth:
  ingest_token_file: /etc/alertgate/secrets/ingest.token
  admin_token_file: /etc/alertgate/secrets/admin.token
