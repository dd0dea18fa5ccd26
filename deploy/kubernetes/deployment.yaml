apiVersion: apps/v1
kind: Deployment
metadata:
  name: loregate
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: loregate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: loregate }
    spec:
      automountServiceAccountToken: false
      # The Service's name would put LOREGATE_… variables among the gateway's own.
      enableServiceLinks: false
      # `unready_seconds`, `drain_seconds`, and 15 s for children and tasks.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: loregate }
      containers:
        - name: loregate
          image: loregate
          env:
            - { name: LOREGATE_LOG_FORMAT, value: json }
          envFrom:
            - secretRef: { name: loregate-env }
          ports:
            - { name: http, containerPort: 8767 }
            - { name: metrics, containerPort: 9464 }
          # The port opens once migrations are done.
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          # Not /readyz: that fails while the database is away, which no restart mends.
          livenessProbe:
            httpGet: { path: /.well-known/jwks.json, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/loregate }
            - { name: settings, mountPath: /var/lib/loregate/loregate.toml, subPath: loregate.toml, readOnly: true }
            - { name: policies, mountPath: /var/lib/loregate/policies/default, readOnly: true }
            # No subPath, so that a new generation of keys reaches running pods.
            - { name: keys, mountPath: /var/lib/loregate/keys, readOnly: true }
      volumes:
        - name: home
          emptyDir: {}
        - name: settings
          configMap: { name: loregate-settings }
        - name: policies
          configMap: { name: loregate-policies }
        - name: keys
          secret: { secretName: loregate-keys, defaultMode: 0440 }
