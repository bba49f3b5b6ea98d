# The whole install, for Kubernetes 1.28 and later. policy.yaml adds surge.
# Generated from deploy/chart by `make generate`.
apiVersion: v1
kind: Namespace
metadata:
  name: lastcall
  labels:
    app.kubernetes.io/name: lastcall
    # The baseline level allows neither host namespaces nor hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
    pod-security.kubernetes.io/audit: privileged
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reclaims.lastcall.dev
  labels:
    app.kubernetes.io/name: lastcall
spec:
  group: lastcall.dev
  scope: Cluster
  names: {kind: Reclaim, listKind: ReclaimList, plural: reclaims, singular: reclaim}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Node, type: string, jsonPath: .record.node.name}
        - {name: Trigger, type: string, jsonPath: .record.trigger}
        - {name: Deadline, type: string, jsonPath: .record.notice.statedTime}
        - {name: Fate, type: string, jsonPath: .status.fate}
        - {name: Closed, type: string, jsonPath: .record.end.reason}
        - {name: Outcome, type: string, jsonPath: .status.outcome, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What was observed while one node was reclaimed. Read it with `kubectl lastcall report`.
          type: object
          required: [record]
          properties:
            record:
              description: The facts. The server prunes none, so an agent that is newer than this definition loses nothing.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: The keeper's notes, on the node's fate, the messages sent, and each workload's recovery.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentstates.lastcall.dev
  labels:
    app.kubernetes.io/name: lastcall
spec:
  group: lastcall.dev
  scope: Cluster
  names: {kind: AgentState, listKind: AgentStateList, plural: agentstates, singular: agentstate}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Cloud, type: string, jsonPath: .state.cloud}
        - {name: Mode, type: string, jsonPath: .state.mode}
        - {name: Surge, type: boolean, jsonPath: .state.surge}
        - {name: Kubelet lock, type: boolean, jsonPath: .state.shutdownPolicy.kubeletLock}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What an agent knows of the Node of the same name. Read it with `kubectl lastcall check`.
          type: object
          required: [state]
          properties:
            state:
              description: Written only when it changes. It holds while the pod with its podUID runs.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drills.lastcall.dev
  labels:
    app.kubernetes.io/name: lastcall
spec:
  group: lastcall.dev
  scope: Cluster
  names: {kind: Drill, listKind: DrillList, plural: drills, singular: drill}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Window, type: integer, jsonPath: .spec.windowSeconds}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Drains the Node of the same name as a reclaim would, once. Create it with `kubectl lastcall drill`.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [nodeUID, windowSeconds]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a Drill cannot be changed; delete it and create another}
              properties:
                nodeUID: {type: string, minLength: 1, description: "The Node's UID, since its name can be reused."}
                windowSeconds: {type: integer, minimum: 1, maximum: 3600, description: The time from the start to the deadline.}
---
# GKE admits system-node-critical pods outside kube-system only under a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: lastcall-critical-pods
  namespace: lastcall
spec:
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lastcall-agent
  namespace: lastcall
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-agent
  labels:
    app.kubernetes.io/name: lastcall
rules:
  # To follow its own Node, and to cordon, taint and label it.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  # To set the Reclaiming condition.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # To keep the node in a load balancer while that is the only way to a held pod.
  - {apiGroups: [""], resources: [services], verbs: [list]}
  # To know the node's pods before a notice comes.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # To drain. It may not delete a pod, so it cannot bypass a budget.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # To retry an eviction the moment that its budget reopens.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # To learn whether a Job's replacement waits for the old pod, and whether a drill could fail the Job.
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # To learn why a replacement was not created.
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  # To announce notices and verdicts, and to learn that a preStop hook failed.
  - {apiGroups: [""], resources: [events], verbs: [create, list]}
  # To write its records, and to continue one after a restart.
  - {apiGroups: [lastcall.dev], resources: [reclaims], verbs: [get, list, create, update]}
  # To rehearse when asked. It cannot ask itself.
  - {apiGroups: [lastcall.dev], resources: [drills], verbs: [list, watch]}
  # To tell `kubectl lastcall check` what only the node knows, and to write that again when it is deleted.
  - {apiGroups: [lastcall.dev], resources: [agentstates], verbs: [list, watch, create, patch]}
  # To hear when policy.yaml is applied or removed, and so whether surge is on.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], resourceNames: [lastcall-surge], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lastcall-agent
  labels:
    app.kubernetes.io/name: lastcall
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastcall-agent}
subjects:
  - {kind: ServiceAccount, name: lastcall-agent, namespace: lastcall}
---
# Bound to nobody. Whoever has it can evict the pods of any node that runs an agent.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-drill
  labels:
    app.kubernetes.io/name: lastcall
rules:
  - {apiGroups: [lastcall.dev], resources: [drills], verbs: [get, list, create, delete]}
  - {apiGroups: [lastcall.dev], resources: [reclaims, agentstates], verbs: [get, list]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lastcall-agent
  namespace: lastcall
  labels:
    app.kubernetes.io/name: lastcall
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lastcall
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lastcall
        app.kubernetes.io/component: agent
      annotations:
        # The runtime's default profile denies the system bus, and /proc of other containers.
        # The field that replaces this annotation needs Kubernetes 1.30.
        container.apparmor.security.beta.kubernetes.io/agent: unconfined
    spec:
      serviceAccountName: lastcall-agent
      # Stopped last in a node shutdown, and never evicted for pressure.
      priorityClassName: system-node-critical
      # Metadata replies do not cross a pod's extra hop, and the agent must outlive the network plugin.
      hostNetwork: true
      dnsPolicy: Default
      # The runtime and the kernel name processes by their PIDs on the node.
      hostPID: true
      enableServiceLinks: false
      # A rollout must not end a drain. With no reclaim open, the agent exits at once.
      terminationGracePeriodSeconds: 3600
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/os, operator: In, values: [linux]}
                  # Virtual nodes have no machine to watch.
                  - {key: type, operator: NotIn, values: [virtual-kubelet]}
                  - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
      containers:
        - name: agent
          image: lastcall.dev/lastcall:dev
          imagePullPolicy: IfNotPresent
          env:
            - name: LASTCALL_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: LASTCALL_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            # To move the host port, change this and containerPort.
            - name: LASTCALL_PORT
              value: "9745"
          ports:
            - {name: health, containerPort: 9745}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          # Slow to give up: a restart in mid-reclaim costs more than it saves.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
            terminationGracePeriodSeconds: 30
          # Returns at once unless the Node was deleted; then the agent outlives the other pods.
          lifecycle:
            preStop:
              httpGet: {path: /prestop, port: health}
          resources:
            # No CPU limit, since throttling would spend the notice window.
            requests: {cpu: 100m, memory: 48Mi}
            limits: {memory: 128Mi}
          securityContext:
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Root owns the runtime's socket, and only root keeps added capabilities.
            runAsUser: 0
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add:
                - BPF # to load the two tracing programs
                - PERFMON # to attach them to tracepoints
                - SYS_PTRACE # to read in /proc whether a process waits for a signal, and the kubelet's configuration
          volumeMounts:
            # A folder, since a mounted socket goes stale when its server restarts.
            - {name: run, mountPath: /host/run, readOnly: true, mountPropagation: HostToContainer}
            - {name: records, mountPath: /var/lib/lastcall}
      volumes:
        # The runtime's socket and the system bus.
        - name: run
          hostPath: {path: /run, type: Directory}
        # Evidence that could not leave the node, until the node returns.
        - name: records
          hostPath: {path: /var/lib/lastcall, type: DirectoryOrCreate}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lastcall-keeper
  namespace: lastcall
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-keeper
  labels:
    app.kubernetes.io/name: lastcall
rules:
  # To follow the records, and to prune old ones. It may not change one.
  - {apiGroups: [lastcall.dev], resources: [reclaims], verbs: [get, list, watch, delete]}
  # To note that a node died, what was sent, and when each workload recovered.
  - {apiGroups: [lastcall.dev], resources: [reclaims/status], verbs: [patch]}
  # To learn whether a silent record's Node is down.
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  # To tell a dead node from an absent agent, by the Node's Lease.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  # To announce that a node died.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # To learn how many replicas a workload wants, and which pods are its own.
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale, replicasets/scale], verbs: [get]}
  # To learn when those became Ready.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # To tell clusters apart in messages, where LASTCALL_CLUSTER is not set.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lastcall-keeper
  labels:
    app.kubernetes.io/name: lastcall
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastcall-keeper}
subjects:
  - {kind: ServiceAccount, name: lastcall-keeper, namespace: lastcall}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lastcall-keeper
  namespace: lastcall
rules:
  # To be the only keeper that sends, while an old pod and its replacement overlap.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [lastcall-keeper], verbs: [get, update]}
  # To make that Lease. RBAC cannot confine a create to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lastcall-keeper
  namespace: lastcall
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lastcall-keeper}
subjects:
  - {kind: ServiceAccount, name: lastcall-keeper, namespace: lastcall}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lastcall-keeper
  namespace: lastcall
  labels:
    app.kubernetes.io/name: lastcall
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: lastcall
      app.kubernetes.io/component: keeper
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lastcall
        app.kubernetes.io/component: keeper
    spec:
      serviceAccountName: lastcall-keeper
      enableServiceLinks: false
      # Enough to finish a post, and to note it.
      terminationGracePeriodSeconds: 30
      nodeSelector: {kubernetes.io/os: linux}
      # By default, a keeper that died with its node would not be replaced for 5 minutes.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            # A node that no cloud labels as spot.
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node.alibabacloud.com/spot-strategy, operator: NotIn, values: [SpotAsPriceGo, SpotWithPriceLimit]}
                  - {key: eks.amazonaws.com/capacityType, operator: NotIn, values: [SPOT]}
                  - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
                  - {key: cloud.google.com/gke-spot, operator: NotIn, values: ["true"]}
                  - {key: cloud.google.com/gke-preemptible, operator: NotIn, values: ["true"]}
                  - {key: kubernetes.azure.com/scalesetpriority, operator: NotIn, values: [spot]}
                  - {key: kubernetes.azure.com/priority, operator: NotIn, values: [spot]}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            # Where agents run only on spot nodes, this works under any label.
            - weight: 50
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: lastcall, app.kubernetes.io/component: agent}
      containers:
        - name: keeper
          image: lastcall.dev/lastcall:dev
          imagePullPolicy: IfNotPresent
          command: [/keeper]
          env:
            - name: LASTCALL_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: metrics, containerPort: 9746}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: notify, mountPath: /etc/lastcall/notify, readOnly: true}
      volumes:
        # The addresses and keys of docs/keeper.md. Without the Secret nothing is sent.
        - name: notify
          secret: {secretName: lastcall-notify, optional: true}
