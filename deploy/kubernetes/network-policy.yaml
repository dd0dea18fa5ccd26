# Whoever reaches `http` from `trusted_proxies` is believed about the client's address.
# Egress is left open: the database, the bucket, issuers and upstreams differ from site to site.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: loregate
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: loregate }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
      from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: ingress }
    - ports: [{ port: metrics }]
      from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
          podSelector:
            matchLabels: { app.kubernetes.io/name: prometheus }
