{{- define "lastcall.uninstallHook" -}}
name: lastcall-uninstall
labels:
  app.kubernetes.io/name: lastcall
annotations:
  # After the agents have lost their rights, or one would cordon its node again.
  helm.sh/hook: post-delete
  helm.sh/hook-weight: "{{ . }}"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if not .Values.plain }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lastcall.uninstallHook" 0 | nindent 2 }}
  namespace: {{ toYaml .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lastcall.uninstallHook" 0 | nindent 2 }}
rules:
  # To take back the cordon, the taint and the labels.
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  # To take back the Reclaiming condition.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # To see the agents go, and to give surged pods back to their ReplicaSets.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  # To remove a surged pod whose ReplicaSet is gone, if its budget allows.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "lastcall.uninstallHook" 0 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastcall-uninstall}
subjects:
  - {kind: ServiceAccount, name: lastcall-uninstall, namespace: {{ toYaml .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "lastcall.uninstallHook" 1 | nindent 2 }}
  namespace: {{ toYaml .Release.Namespace }}
spec:
  backoffLimit: 1
  # Within the 5 minutes that Helm waits.
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lastcall
        app.kubernetes.io/component: uninstall
        {{- include "lastcall.more" (list 8 .Values.keeper.podLabels) }}
      {{- include "lastcall.optional" (list 6 "annotations" .Values.keeper.podAnnotations) }}
    spec:
      serviceAccountName: lastcall-uninstall
      {{- include "lastcall.optional" (list 6 "imagePullSecrets" .Values.imagePullSecrets) }}
      restartPolicy: Never
      enableServiceLinks: false
      nodeSelector: {{ include "lastcall.keeperNodes" . }}
      # Every node may be one that lastcall has cordoned.
      tolerations:
        - {key: node.kubernetes.io/unschedulable, operator: Exists}
        - {key: lastcall.dev/reclaim, operator: Exists}
        {{- include "lastcall.more" (list 8 .Values.keeper.tolerations) }}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            # A node that is about to go has this label.
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node.kubernetes.io/exclude-from-external-load-balancers, operator: DoesNotExist}
      containers:
        - name: uninstall
          {{- include "lastcall.image" . | nindent 10 }}
          command: [/keeper, uninstall]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "lastcall.keeperLimits" . }}
{{- end }}
