# A merge patch for kube-prometheus's Alertmanager. It switches to the config
# beside this file, and replaces any list of secrets that you have there.
spec:
  configSecret: alertmanager-alertgate
  secrets: [alertgate-shared]
