# Before Kubernetes 1.27, KEDA keeps rewriting the HPA that it makes from this.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: api
  namespace: shop
spec:
  scaleTargetRef: { name: api }
  triggers:
    - { type: cpu, metricType: Utilization, metadata: { value: "50" } }
    - { type: memory, metricType: Utilization, metadata: { value: "50" } }
    - type: prometheus
      metadata: { serverAddress: "http://prometheus:9090", query: queue, threshold: "10" }
