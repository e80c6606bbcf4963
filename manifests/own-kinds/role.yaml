apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: loopwatch-own-kinds
  labels:
    loopwatch/aggregate-to-loopwatch: "true"
rules:
  # Your operators' groups. Never "" or "*", which would include Secrets.
  - apiGroups: [example.com]
    resources: ["*"]
    verbs: [list, watch]
