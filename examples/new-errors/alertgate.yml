# Tells Slack of each application error that has not been seen for a day.
# Put the URL of a Slack incoming webhook in slack.url, beside this file.
#
# An application reports an error like this, or through an AppError alert:
#   curl http://127.0.0.1:9797/api/v1/first-seen/error -d '{
#     "labels": {"service": "checkout", "error_type": "TimeoutError"},
#     "annotations": {"message": "Order 4711 timed out after 30s"}}'

destinations:
  - name: chat
    slack: {webhook_url_file: slack.url}

route:
  destinations: [chat]   # All other alerts are incidents, as usual.
  # configs/alertgate.yml explains these four.
  max_resolve_after: 1h
  news_after: 5m
  spread: {factor: 5, min_members: 10, settle: 5m}
  storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}

first_seen:
  - kind: error
    matchers: ['alertname="AppError"']
    fields:
      - {name: type, from: [error_type]}
      - {name: service, from: [service]}
      # Numbers, UUIDs and URLs are masked, so order 4712 is the same error.
      - {name: message, from: ["annotation:message"], normalize: signature}
    window: 24h
    destinations: [chat]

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
