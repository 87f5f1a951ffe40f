# A starter: everything is posted to Slack, and criticals also page.
# Check it with: alertgate check-config configs/alertgate.yml
# Every key is described in docs/configuration.md.

route:
  destinations: [chat]
  # The same news is not sent twice within the cooldown...
  cooldown: 1h
  # ...but a problem that comes back and stays waits no longer than this.
  max_hold: 10m
  # An incident closes once it has been clear this long.
  # Keep it above Alertmanager's group_interval.
  resolve_after: 6m
  remind_every: 4h
  # An alert that is not heard of this long counts as gone.
  # Keep it above Alertmanager's repeat_interval.
  stale_after: 13h

  # What comes back soon after closing must stay clear longer next time, up to this.
  max_resolve_after: 1h
  # An alert that joins an open incident is named after this long. That wakes nobody.
  news_after: 5m
  # An incident that grows to 5 times its size, and to 10 alerts, pages again.
  spread: {factor: 5, min_members: 10, settle: 5m}
  # After 2 new incidents in 5 minutes in one cluster, the rest are one page.
  storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}

  routes:
    # These always fire and are no incidents. An empty list discards.
    - matchers: ['alertname=~"Watchdog|InfoInhibitor"']
      destinations: []

    # Covers "page", "P1" and the other spellings of critical.
    - min_severity: critical
      destinations: [pager, chat]
      # A critical that returns after its incident has closed pages at once.
      max_hold: 0s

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

# Alerts that agree in these labels are one incident, whatever their pod or instance.
fingerprint:
  # Raise it whenever you change the fields. The built-in ones are version 1.
  version: 2
  fields:
    - name: rule
      from: [[alertname, rulename, rule_id]]
      required: true
    - name: scope
      from: [[scope_id, namespace, exported_namespace, service.namespace, service_namespace,
              service, exported_service, service.name, service_name]]
    - name: job
      from: [[job, exported_job]]
    # Grafana's folder, and the objective of Sloth or Pyrra.
    - name: source
      from: [[grafana_folder, sloth_id, slo]]
    - name: environment
      from: [[environment, env, deployment.environment, deployment_environment,
              deployment.environment.name, deployment_environment_name, cluster]]

# Pages when Prometheus dies, and keeps its incidents from closing meanwhile. It needs
# a rule that always fires (alert: Watchdog, expr: vector(1)), and an Alertmanager that
# repeats it well within missing_for, as examples/alertmanager.yml does. Behind the
# default repeat_interval of 4h it would page falsely, so it is off here.
# heartbeats:
#   - name: prometheus
#     matchers: ['alertname="Watchdog"']
#     by: [cluster]
#     missing_for: 10m
#     destinations: [pager, chat]
#     severity: critical

# State is kept on disk under --storage.path. Replicas share a Redis instead:
# store:
#   redis:
#     url: redis://127.0.0.1:6379/0
