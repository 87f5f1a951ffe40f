groups:
  - name: demonstration
    rules:
      # Three instances are down, and alertgate makes one incident of them.
      - alert: InstanceDown
        expr: up{job="checkout"} == 0
        labels:
          severity: warning
        annotations:
          summary: An instance of {{ $labels.job }} does not answer

      # A minute later the same incident escalates.
      - alert: InstanceDown
        expr: up{job="checkout"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: An instance of {{ $labels.job }} has not answered for a minute

      # It always fires. alertgate's heartbeat notices when it stops.
      - alert: Watchdog
        expr: vector(1)
        labels:
          severity: none
