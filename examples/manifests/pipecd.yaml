# Before Kubernetes 1.27, PipeCD never finds this HPA in sync.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  namespace: shop
  annotations:
    pipecd.dev/managed-by: piped
    pipecd.dev/application: web-app
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 50 }
    - type: External
      external:
        metric: { name: queue }
        target: { type: AverageValue, averageValue: "10" }
