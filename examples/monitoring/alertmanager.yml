# Sends the alerts of rules.yml past alertgate, since it cannot report its own failure.
# Merge the routes and receivers into your file, ahead of any other route. Then:
#
#   amtool config routes test --config.file alertmanager.yml alertname=AlertgateDown severity=critical

route:
  # ../alertmanager.yml explains these settings.
  receiver: alertgate
  group_by: [alertname, cluster, namespace]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 5m

  routes:
    # alertgate's heartbeat.
    - matchers: ['alertname="Watchdog"']
      receiver: alertgate
      group_wait: 0s
      repeat_interval: 1m
      continue: true

    # The dead man's switch: an outside service pages when these stop coming.
    # They come every minute or two, so let it wait five.
    - matchers: ['alertname="Watchdog"']
      receiver: dead-mans-switch
      group_wait: 0s
      repeat_interval: 1m

    # Alertmanager's own alerts too: they may be about failing to reach alertgate.
    - matchers: ['alertname=~"Alertgate.+|Alertmanager.+"']
      receiver: direct-chat
      # Here a repeat does notify people.
      repeat_interval: 4h
      routes:
        - matchers: ['severity="critical"']
          receiver: direct-pager

receivers:
  - name: alertgate
    webhook_configs:
      - url: http://127.0.0.1:9797/webhook

  - name: dead-mans-switch
    webhook_configs:
      - url: https://heartbeat.example/ping/your-check
        # A resolve would count as a sign of life.
        send_resolved: false

  # Give these credentials of their own, so that one revoked key does not stop both paths.
  - name: direct-chat
    slack_configs: &slack
      - api_url_file: /etc/alertmanager/slack.url
        send_resolved: true
        text: "{{ range .Alerts }}{{ .Annotations.summary }} {{ .Annotations.description }}\n{{ end }}"

  - name: direct-pager
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/pagerduty.key
    # The failing destination may be PagerDuty itself.
    slack_configs: *slack
