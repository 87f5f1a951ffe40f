# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the very first sighting fires, on whichever replica
    interval: 1m
    input_series:
      - series: alertgate_first_seen_total{kind="error", instance="a"}
        values: 0 0 0 1x10
      - series: alertgate_first_seen_total{kind="error", instance="b"}
        values: 0x13
    alert_rule_test:
      - {eval_time: 2m, alertname: NewApplicationError, exp_alerts: []}
      - eval_time: 3m
        alertname: NewApplicationError
        exp_alerts:
          - exp_labels: {kind: error, severity: warning}
            exp_annotations:
              summary: An application has a new error
              description: GET /api/v1/first-seen/error on alertgate lists the newest first.
      - {eval_time: 9m, alertname: NewApplicationError, exp_alerts: []}

  - name: a counter that began at 1 would hide it, which is why alertgate exports the 0
    interval: 1m
    input_series:
      - series: alertgate_first_seen_total{kind="error", instance="a"}
        values: _ _ _ 1x10
    alert_rule_test:
      - {eval_time: 3m, alertname: NewApplicationError, exp_alerts: []}
      - {eval_time: 4m, alertname: NewApplicationError, exp_alerts: []}
      - {eval_time: 7m, alertname: NewApplicationError, exp_alerts: []}
