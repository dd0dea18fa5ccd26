apiVersion: v1
kind: Service
metadata:
  name: loregate
spec:
  selector: { app.kubernetes.io/name: loregate }
  # Metrics are scraped from each pod, so their port is not here.
  ports:
    - { name: http, port: 8767, targetPort: http }
