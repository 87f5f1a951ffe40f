# Everything is posted to Slack, and criticals also page.
# Each secret here has a LoadCredential line in alertgate.service.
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
      routing_key_file: /run/credentials/alertgate.service/pagerduty.key
    fallback: chat

  - name: chat
    slack:
      token_file: /run/credentials/alertgate.service/slack.token
      channel: "#alerts"

auth:
  ingest_token_file: /run/credentials/alertgate.service/ingest.token
  admin_token_file: /run/credentials/alertgate.service/admin.token
