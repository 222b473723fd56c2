# Of the coordinator, and of experiments that name none. Required; the Dockerfile builds one.
image: ""
imagePullSecrets: []

# Further experiments wait. 0 is no limit.
maxRunning: 4

credentials:
  # A Secret with ca.crt, tls.crt, tls.key and token. Unset, one is made, and kept over upgrades.
  existingSecret: ""
  # A Secret whose key "users" has a line NAME ROLE TOKEN for each named token.
  usersSecret: ""
  # Further names in the certificate that is made, such as an ingress's host.
  names: []
  # Neither TLS nor a token.
  insecure: false

objectStorage:
  # s3://BUCKET/PATH keeps the runs there, and storage.runs is then not needed.
  url: ""
  # A Secret with variables for all pods, such as AWS_ACCESS_KEY_ID, AWS_REGION and AWS_ENDPOINT_URL.
  secret: ""

storage:
  # The coordinator's database. SQLite needs a file system with working locks, so avoid NFS.
  state: {existingClaim: "", storageClassName: "", size: 1Gi, accessMode: ReadWriteOnce}
  # The run directories, which all pods mount.
  runs: {existingClaim: "", storageClassName: "", size: 100Gi, accessMode: ReadWriteMany}

service:
  type: ClusterIP

coordinator:
  # Of its service account, such as the role that lets it use a bucket.
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []

# What an experiment's own `pod` sections add to.
workers:
  # Set it in a cluster with GPUs. `device: auto` then asks for one, and so many ranks share a pod.
  gpusPerNode: 0
  # For experiments that name none: a LocalQueue of Kueue, and a service account.
  queue: ""
  serviceAccount: ""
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
  # Who may call the coordinator and see its web page, and who may read metrics, as the `from` of a NetworkPolicy.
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
  # Of the PodMonitor, and of the PrometheusRule with the alerts.
  labels: {}
  alerts: true
