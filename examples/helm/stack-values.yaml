# Values for kube-prometheus-stack, not for this chart. They replace Alertmanager's routes,
# receivers, inhibit rules and list of secrets, and expect the release alertgate in monitoring.
alertmanager:
  alertmanagerSpec:
    secrets: [alertgate-shared]
  config:
    # ../alertmanager.yml explains the timers.
    route:
      receiver: alertgate
      group_by: [alertname, cluster, namespace]
      group_wait: 10s
      group_interval: 1m
      repeat_interval: 5m
      routes:
        # For alertgate's heartbeat: keep this well below its missing_for.
        - matchers: ['alertname="Watchdog"']
          receiver: alertgate
          group_interval: 30s
          repeat_interval: 1m
          continue: true
        - matchers: ['alertname="Watchdog"']
          receiver: watchdog
        - matchers: ['alertname="InfoInhibitor"']
          receiver: nobody
        # alertgate cannot report its own failure, or Alertmanager's failure to reach it.
        # ../monitoring/alertmanager.yml sends the warnings past it too.
        - matchers: ['alertname=~"Alertgate.+|Alertmanager.+"', 'severity="critical"']
          receiver: past-alertgate
          repeat_interval: 4h

    inhibit_rules:
      - source_matchers: ['alertname="InfoInhibitor"']
        target_matchers: ['severity="info"']
        equal: [namespace]

    receivers:
      - name: alertgate
        webhook_configs:
          - url: http://alertgate.monitoring.svc:9797/webhook
            send_resolved: true
            http_config:
              authorization:
                credentials_file: /etc/alertmanager/secrets/alertgate-shared/ingest.token

      - name: past-alertgate
        pagerduty_configs:
          - routing_key_file: /etc/alertmanager/secrets/alertgate-shared/pagerduty.key
            severity: critical

      # Add your dead man's switch here.
      - name: watchdog

      - name: nobody
