# Lets loopwatch watch every kind of the API groups in role.yaml. Apply it beside the others.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml
