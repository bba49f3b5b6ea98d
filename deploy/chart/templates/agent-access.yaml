# GKE admits system-node-critical pods outside kube-system only under a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: lastcall-critical-pods
  namespace: {{ toYaml .Release.Namespace }}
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
  namespace: {{ toYaml .Release.Namespace }}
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
  - {kind: ServiceAccount, name: lastcall-agent, namespace: {{ toYaml .Release.Namespace }}}
