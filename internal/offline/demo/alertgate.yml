# The demo's configuration. Its timers take seconds where the defaults take minutes.
route:
  destinations: [chat]
  cooldown: 1h
  max_hold: 3s
  resolve_after: 2s
  routes:
    - matchers: ['cluster="eu-1"']
      destinations: [pager]
      storm: {gather: 2s, by: [cluster]}
    - min_severity: critical
      destinations: [pager, chat]

causes:
  - {matchers: ['alertname="ZoneUnreachable"'], equal: [cluster, zone]}

destinations:
  # The demo replaces the start of each URL with a loopback address of its own.
  - name: pager
    pagerduty: {url: $INBOX/pager, routing_key: demo0demo0demo0demo0demo0demo000}
  - name: chat
    slack: {webhook_url: $INBOX/chat}
    rate_limit: {per_minute: 600, burst: 10}

heartbeats:
  - {name: prometheus, matchers: ['alertname="Watchdog"'], by: [cluster], destinations: [pager]}

audit: {window: 14d, reentries: 3}
