# Runs agents only on this cloud's spot nodes: alibaba, aws, azure, gcp or tencent. Empty means every Linux node.
preset: ""

image:
  repository: lastcall.dev/lastcall
  # Empty means the chart's appVersion.
  tag: ""
  # As sha256:…, to pin the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As [{name: NAME}], of Secrets in the release's namespace.
imagePullSecrets: []

agent:
  # drain, cordon or observe.
  mode: drain
  # confined, unconfined or "off", which YAML needs in quotes.
  surge: confined
  # Deletes a pod that its budget still blocks at its last moment. That bypasses the budget.
  lastResort: false
  # Empty means the cloud that the Node's providerID names.
  cloud: ""
  # Empty means the cloud's own, for both.
  metadataURL: ""
  pollInterval: ""
  # What to do on AWS's rebalance recommendation: record, cordon or drain.
  rebalance: record
  # The preemption notice duration of GCP's VMs: 0s or 120s.
  gcpNotice: 0s
  # The HTTPS address of Alibaba's ECS API, or "off". Empty means the region's VPC endpoint.
  ecsAPI: ""
  # How long a node must outlive its deadline, or its notice stay withdrawn, to be given back.
  returnAfter: 2m
  # A path under /host/run, which is the node's /run. Empty means that it is searched for.
  criSocket: ""
  # The host port of the probes and the metrics.
  port: 9745

  # Mounts the node's /run, for the runtime and the system bus. Without them reports give bounds.
  hostSockets: true
  # Adds SYS_RESOURCE, which tracing needs before Linux 5.11: always, never, or auto if any Node has such a kernel.
  raiseMemlock: auto
  # Narrows the preset's nodes further.
  nodeSelector: {}
  resources:
    # The agent idles on far less, but on a saturated node it drains with only what it requests.
    requests: {cpu: 100m, memory: 48Mi}
    limits: {memory: 128Mi}
  extraEnv: []
  podLabels: {}
  podAnnotations: {}

keeper:
  # No drain and no report depends on it.
  enabled: true
  # The cluster's name in messages. Empty means the start of kube-system's UID.
  cluster: ""
  # The oldest records are pruned past either limit. 0 means no limit.
  keepDays: 90
  keepMegabytes: 200
  port: 9746
  # The Secret with the addresses of the webhook and the chat services. You create it.
  notifySecret: lastcall-notify

  # These two also place the Job that cleans up after an uninstall.
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  extraEnv: []
  podLabels: {}
  podAnnotations: {}

# Gives the agents a priority level of their own on the API server, for clusters where many nodes go at once.
fairness:
  enabled: false
  shares: 20

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s
  # Whatever your Prometheus selects its PodMonitors by.
  labels: {}

# Only for `make generate`: renders the manifests for kubectl, with a Namespace, no hook and no flag set.
plain: false
