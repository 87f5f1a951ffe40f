fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}]}
route:
  destinations: [pager, chat]
  resolve_after: 1m
  max_hold: 30s
  escalation: update
  routes:
    - {matchers: ['zone=~".+"'], storm: {after: 1, window: 5m, gather: 30s, by: [zone]}}
    - {matchers: ['alertname="Waiting"'], destinations: [chat], continue: true}
    - {matchers: ['alertname="Waiting"'], destinations: [pager], wait: 10m}
    - {matchers: ['alertname="FellBack"'], destinations: [second-pager]}
destinations:
  - {name: pager, pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}}
  - {name: chat, slack: {token: xoxb-not-a-real-token, channel: "#alerts", api_url: "http://127.0.0.1:1/api/"}}
  - name: second-pager
    pagerduty: {routing_key: fedcba9876543210fedcba9876543210, url: "http://127.0.0.1:1"}
    fallback: chat
    fallback_after: 30s
first_seen:
  - kind: error
    fields: [{name: message, from: ["annotation:message"], normalize: signature}]
    destinations: [chat]
