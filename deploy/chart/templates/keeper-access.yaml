{{- if .Values.keeper.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lastcall-keeper
  namespace: {{ toYaml .Release.Namespace }}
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
  - {kind: ServiceAccount, name: lastcall-keeper, namespace: {{ toYaml .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lastcall-keeper
  namespace: {{ toYaml .Release.Namespace }}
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
  namespace: {{ toYaml .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lastcall-keeper}
subjects:
  - {kind: ServiceAccount, name: lastcall-keeper, namespace: {{ toYaml .Release.Namespace }}}
{{- end }}
