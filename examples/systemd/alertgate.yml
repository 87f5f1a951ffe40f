# Everything is posted to Slack, and criticals also page.
# Each secret here has a LoadCredential line in alertgate.service.
route:
  destinations: [chat]
  routes:
    - matchers: ['alertname=~"Watchdog|InfoInhibitor"']
      destinations: []
    - min_severity: critical
      destinations: [pager, chat]
      max_hold: 0s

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
