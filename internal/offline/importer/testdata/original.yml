# Owned by the platform team.

global:
  slack_api_url: http://127.0.0.1:9/hooks/s3cr3t
  pagerduty_url: http://127.0.0.1:9/v2/enqueue
  http_config:
    tls_config: {ca_file: ca.pem}
templates: ['*.tmpl']
time_intervals:
  - name: office
    time_intervals:
      - weekdays: ['monday:friday']
        times: [{start_time: '09:00', end_time: '17:00'}]
route:
  receiver: chat # whatever is left
  group_by: [alertname, team, instance, severity]
  routes:
    # It always fires.
    - match: {alertname: Watchdog}
      receiver: snitch
      repeat_interval: 5m
    - match_re: {team: db|cache}
      receiver: db
      repeat_interval: 30m
      group_interval: 10m
      continue: true
    - matchers: ['team="office"']
      receiver: db
      active_time_intervals: [office]
    - {matchers: ['team="web"'], receiver: web, group_by: ['...']}
    - {matchers: ['team="bot"'], receiver: bot, repeat_interval: 7d}
    - {matchers: ['team="old"'], receiver: old}
receivers:
  # The main channel.
  - &chat
    name: chat
    slack_configs:
      - &slack
        channel: '#ops' # ask in #help to join
        icon_emoji: ':fire:'
        pretext: <!here>
        text: >-
          {{ range .Alerts }}{{ .Annotations.summary }}
            {{ end }}
        actions:
          - {type: button, text: Runbook, url: '{{ .CommonAnnotations.runbook }}', style: primary}
  - name: db
    pagerduty_configs:
      - routing_key: s3cr3t-db
        description: '{{ .GroupLabels.alertname }}'
        severity: critical
        details: {team: '{{ .CommonLabels.team }}', firing: null}
        links: [{href: 'https://wiki.example/db', text: Wiki}]
      - routing_key_file: keys/second.key
    webhook_configs:
      - url: http://127.0.0.1:9/tickets/s3cr3t
  - <<: *chat
    name: web
    pagerduty_configs:
      - routing_key: s3cr3t-db
  - name: bot
    slack_configs:
      - api_url: http://127.0.0.1:9/api/chat.postMessage
        channel: C123
        send_resolved: true
        http_config:
          authorization: {credentials_file: bot.token}
      - <<: *slack
        channel: '#team-{{ .CommonLabels.team }}'
  - name: old
    pagerduty_configs:
      - service_key: s3cr3t-v1
    opsgenie_configs:
      - api_key: s3cr3t
        api_url: http://127.0.0.1:9/
  - name: snitch
    pagerduty_configs:
      - routing_key: s3cr3t-snitch
  - name: unused
    slack_configs: [*slack]

# The end.
