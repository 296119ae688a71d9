# Levee as a native sidecar (Kubernetes 1.29 or later). First:
#   kubectl create secret generic levee --from-file=shop_password --from-file=audit_key
#
# The containers of a pod share one network, so the agent can reach whatever Levee can: here the
# database's password is the wall. For a wall in the network, use separate-pod.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: levee-policy
data:
  policy.json: |
    {"proxies": {"odbc": {"strict": true, "default": "deny", "rules": [
      {"alias": "shop", "hostDsn": "postgresql://levee@db/shop",
       "password": {"file": "/run/secrets/levee/shop_password"},
       "access": "queries", "tables": {"deny": ["cards"]}, "maxConnections": 4}
    ]}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  # The agent must find no way to the secret: not by the API, and not by Levee's processes.
  automountServiceAccountToken: false
  shareProcessNamespace: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: levee
      image: levee-proxy:0.1.0
      restartPolicy: Always
      args:
        - serve
        - --listen=127.0.0.1:5544
        - --metrics=0.0.0.0:9544
        # maxConnections times this stays within the limit below. Over that limit the kernel may
        # kill the whole container; over this one, a single session ends.
        - --session-memory=224M
        - --audit-key-file=/run/secrets/levee/audit_key
        # The emptyDir dies with the pod, so the log collector's copy is the one that lasts.
        - --audit-stdout
        - --audit-rotate=50M
        - --audit-keep=8
        - --log-json
      ports:
        - {name: metrics, containerPort: 9544}
      # The agent starts once this passes.
      startupProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 1
        failureThreshold: 60
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {cpu: "1", memory: 1Gi}
      securityContext:
        runAsUser: 10001
        runAsGroup: 10001
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      # Whole volumes: a subPath mount never sees an update.
      volumeMounts:
        - {name: policy, mountPath: /etc/levee, readOnly: true}
        - {name: secrets, mountPath: /run/secrets/levee, readOnly: true}
        # An emptyDir is root's and open to all, so Levee keeps its state in /state/levee.
        - {name: state, mountPath: /state}
  containers:
    - name: agent
      image: levee-sandbox:0.1.0
      command: [sleep, infinity]
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 1Gi}
      securityContext:
        runAsUser: 10002
        runAsGroup: 10002
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes:
    - name: policy
      configMap: {name: levee-policy}
    - name: secrets
      # The files are root's; Levee reads them as a member of fsGroup.
      secret: {secretName: levee, defaultMode: 0440}
    - name: state
      emptyDir: {sizeLimit: 1Gi}
