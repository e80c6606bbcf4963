# Before Kubernetes 1.27, an old Flux applies this HPA again at each interval.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
  namespace: shop
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: flux-system
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: worker }
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric: { name: queue }
        target: { type: AverageValue, averageValue: 10000m }
