# A scanner posts the repositories that it finds to /webhook, as alerts:
#   {"alerts": [{"labels": {"alertname": "RepositoryFound", "severity": "info",
#     "repository": "acme/queue", "language": "Go", "tech_stack": "redis,grpc"}}]}
# Before anyone writes a brief on one, POST /api/v1/first-seen/brief says whether
# its concept has a brief already:
#   {"id": "brief-17", "labels": {"concept": "Job queues, explained"}}
#
# Each .url file, beside this one, holds the URL of a Slack incoming webhook.

destinations:
  - name: findings
    slack: {webhook_url_file: findings.url}
  - name: upkeep
    slack: {webhook_url_file: upkeep.url}

# One finding for each repository and language, however the language is spelt.
fingerprint:
  fields:
    - {name: repository, from: [repository], required: true}
    - {name: language, from: [language], normalize: lowercase}
  too_fine_above: 5000   # Many new repositories in an hour are normal here.

route:
  destinations: [findings]
  cooldown: 24h       # A finding is announced at most once in this time,
  max_hold: 24h       # even if it is resolved and found again.
  remind_every: 0s
  stale_after: 24h    # A scanner need not resolve. A finding is closed as expired a day after its last report.
  news_after: 24h     # Another spelling is no news.
  storm: true         # After 2 new findings in 5 minutes, the rest are one post.

# Projects whose primary technology, the first in the list, is a Go web framework.
drop:
  - tag: GO_BACKEND_FRAMEWORK
    matchers: ['tech_stack=~"(?i) *(gin|echo|fiber|chi|beego|gorilla|buffalo|iris) *(,.*)?"']
    permanent: true

# The first brief on a concept is canonical for good. Later ones get its id.
first_seen:
  - kind: brief
    fields: [{name: concept, from: [concept], normalize: concept}]
    window: forever

# A repository that is found anew, with a later startsAt, three times in two weeks.
audit: {window: 14d, reentries: 3, destinations: [upkeep]}

# A scanner that is stuck in a loop.
canary: {window: 10m, ratio: 5, min_suppressed: 100, destinations: [upkeep]}
