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
  # After 2 new incidents in 5 minutes in one cluster, the rest are one page.
  storm: {by: [cluster]}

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
