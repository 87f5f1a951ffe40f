# Two replicas and a Redis beside kube-prometheus. docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: monitoring

resources:
  - statefulset.yaml
  - service.yaml
  - redis.yaml

images:
  # Set these to where you pushed the result of `make image`.
  - name: alertgate
    newName: alertgate
    newTag: dev

# Its name ends in a hash, so a change restarts the replicas, one at a time.
configMapGenerator:
  - name: alertgate
    files: [alertgate.yml]

# Unused until alertmanager/patch.yaml is applied.
secretGenerator:
  - name: alertmanager-alertgate
    files: [alertmanager/alertmanager.yaml]
    options: {disableNameSuffixHash: true}
