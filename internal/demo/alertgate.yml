# The demo's configuration. Its timers take seconds where the defaults take minutes.
route:
  destinations: [chat]
  cooldown: 1h
  max_hold: 3s
  resolve_after: 2s
  routes:
    - min_severity: critical
      destinations: [pager, chat]

destinations:
  - {name: pager, log: {}}
  - {name: chat, log: {}}

audit: {window: 14d, reentries: 3}
