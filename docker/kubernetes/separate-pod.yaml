# Levee in a pod of its own, so that the agent's network reaches Levee and nothing else. First:
#   kubectl create secret generic levee --from-file=shop_password --from-file=audit_key
#
# --trust-network is safe only if the cluster's network plugin enforces NetworkPolicy. Where it does
# not, use --tls-cert, --tls-key and --clients instead.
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
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agent-reaches-only-levee
spec:
  podSelector:
    matchLabels: {app: agent}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: levee}
      ports:
        - {port: 5544}
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-agents-reach-levee
spec:
  podSelector:
    matchLabels: {app: levee}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: agent}
      ports:
        - {port: 5544}
    # Probes and metrics, which name no alias, table or SQL.
    - ports:
        - {port: 9544}
---
apiVersion: v1
kind: Service
metadata:
  name: levee
spec:
  selector: {app: levee}
  ports:
    - {name: sql, port: 5544}
---
# One replica: a trail and its approvals belong to one gateway. The claim outlives the pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: levee
spec:
  serviceName: levee
  replicas: 1
  selector:
    matchLabels: {app: levee}
  template:
    metadata:
      labels: {app: levee}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Else every start would open the trail and the token to the group again.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: levee
          image: levee-proxy:0.1.0
          args:
            - serve
            - --listen=0.0.0.0:5544
            - --trust-network
            - --metrics=0.0.0.0:9544
            - --session-memory=224M
            - --audit-key-file=/run/secrets/levee/audit_key
            - --audit-stdout
            - --audit-keep=40
            - --log-json
          ports:
            - {name: sql, containerPort: 5544}
            - {name: metrics, containerPort: 9544}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/levee, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/levee, readOnly: true}
            - {name: state, mountPath: /state}
      volumes:
        - name: policy
          configMap: {name: levee-policy}
        - name: secrets
          secret: {secretName: levee, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  labels: {app: agent}
spec:
  automountServiceAccountToken: false
  # Service links would set LEVEE_PORT to a URL.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 10002
    runAsGroup: 10002
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: agent
      image: levee-sandbox:0.1.0
      command: [sleep, infinity]
      env:
        - {name: LEVEE_HOST, value: levee}
        - {name: PGHOST, value: levee}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 1Gi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
