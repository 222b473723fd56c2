# Of the coordinator, and of experiments that name none. Required; the Dockerfile builds one.
image: ""
imagePullSecrets: []

# Further experiments wait. 0 is no limit.
maxRunning: 4

credentials:
  # A Secret with ca.crt, tls.crt, tls.key and token. Unset, one is made, and kept over upgrades.
  existingSecret: ""
  # Neither TLS nor a token.
  insecure: false

storage:
  # The coordinator's database. SQLite needs a file system with working locks, so avoid NFS.
  state: {existingClaim: "", storageClassName: "", size: 1Gi, accessMode: ReadWriteOnce}
  # The run directories, which all pods mount.
  runs: {existingClaim: "", storageClassName: "", size: 100Gi, accessMode: ReadWriteMany}

service:
  type: ClusterIP

coordinator:
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []

# What an experiment's own `pod` sections add to.
workers:
  resources:
    requests: {cpu: 500m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  # For a learner to write its checkpoint when its pod is evicted.
  terminationGracePeriodSeconds: 120

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

networkPolicy:
  enabled: true
  # Who may call the coordinator, and who may read metrics, as the `from` of a NetworkPolicy.
  clients:
    - podSelector: {}
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
