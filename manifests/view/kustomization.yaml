# Gives loopwatch the cluster's role view, to which many operators add their kinds. It has no Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - binding.yaml
