# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: loopwatch-view
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
  - kind: ServiceAccount
    name: loopwatch
    namespace: "loopwatch"
