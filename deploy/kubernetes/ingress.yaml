apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: loregate
spec:
  tls:
    - hosts: [lore.example.com]
      secretName: loregate-tls
  rules:
    - host: lore.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: loregate
                port: { name: http }
