# For Prometheus, if new errors should also go through Alertmanager.
groups:
  - name: new-errors
    rules:
      # Not named AppError, or alertgate would take this alert for one more error.
      - alert: NewApplicationError
        expr: sum by (kind) (increase(alertgate_first_seen_total{kind="error"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: An application has a new error
          description: GET /api/v1/first-seen/{{ $labels.kind }} on alertgate lists the newest first.
