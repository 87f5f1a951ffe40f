# ../alertmanager.yml explains the timers. These are shorter, to show things sooner.
route:
  receiver: alertgate
  group_by: [alertname]
  group_wait: 10s
  group_interval: 10s
  repeat_interval: 1m
  routes:
    # Well below the heartbeat's missing_for.
    - matchers: ['alertname="Watchdog"']
      repeat_interval: 20s

receivers:
  - name: alertgate
    webhook_configs:
      - url: http://alertgate:9797/webhook
        send_resolved: true
