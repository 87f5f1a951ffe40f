# A starter: everything is posted to Slack, and criticals also page.
# Check it with: alertgate check-config configs/alertgate.yml
# Every key is described in docs/configuration.md.

route:
  destinations: [chat]
  # After 2 new incidents in 5 minutes in one cluster, the rest share a page every 5 minutes.
  storm: {by: [cluster]}
  routes:
    # Covers "page", "P1" and the other spellings of critical.
    - min_severity: critical
      destinations: [pager, chat]

# Name what sets off other alerts, and each team hears of those once:
# causes:
#   - {matchers: ['alertname="ZoneUnreachable"'], equal: [cluster, zone]}

# Secret files are found relative to this file, and read at each use.
destinations:
  - name: pager
    pagerduty:
      # The integration key of an Events API v2 integration.
      routing_key_file: secrets/pagerduty.key

  - name: chat
    slack:
      # A bot token with chat:write. Invite the bot to the channel.
      token_file: secrets/slack.token
      channel: "#alerts"
      # With no bot, replace the two keys above with an incoming webhook:
      # webhook_url_file: secrets/slack.url

# To be paged when Prometheus dies, give it a rule that always fires
# (alert: Watchdog, expr: vector(1)). See docs/how-it-decides.md.

# State is kept on disk under --storage.path. Replicas share a Redis instead:
# store:
#   redis:
#     url: redis://127.0.0.1:6379/0
