apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lastcall-agent
  namespace: {{ toYaml .Release.Namespace }}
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
        {{- include "lastcall.more" (list 8 .Values.agent.podLabels) }}
      annotations:
        # The runtime's default profile denies the system bus, and /proc of other containers.
        # The field that replaces this annotation needs Kubernetes 1.30.
        container.apparmor.security.beta.kubernetes.io/agent: unconfined
        {{- include "lastcall.more" (list 8 .Values.agent.podAnnotations) }}
    spec:
      serviceAccountName: lastcall-agent
      {{- include "lastcall.optional" (list 6 "imagePullSecrets" .Values.imagePullSecrets) }}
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
      {{- include "lastcall.optional" (list 6 "nodeSelector" .Values.agent.nodeSelector) }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- include "lastcall.agentNodes" . | trim | nindent 14 }}
      containers:
        - name: agent
          {{- include "lastcall.image" . | nindent 10 }}
          env:
            - name: LASTCALL_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: LASTCALL_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            # To move the host port, change this and containerPort.
            - name: LASTCALL_PORT
              value: "{{ .Values.agent.port }}"
            {{- if not .Values.plain }}
            {{- include "lastcall.env" (pick .Values.agent "mode" "surge" "lastResort" "cloud" "metadataURL" "pollInterval" "rebalance" "gcpNotice" "ecsAPI" "returnAfter" "criSocket") }}
            {{- end }}
            {{- include "lastcall.more" (list 12 .Values.agent.extraEnv) }}
          ports:
            - {name: health, containerPort: {{ .Values.agent.port }}}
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
            {{- include "lastcall.resources" .Values.agent.resources }}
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
                {{- if include "lastcall.raisesMemlock" . }}
                - SYS_RESOURCE # to raise the memlock limit, which BPF counts against before Linux 5.11
                {{- end }}
          volumeMounts:
            # A folder, since a mounted socket goes stale when its server restarts.
            - {name: run, mountPath: /host/run, readOnly: true, mountPropagation: HostToContainer}
            - {name: records, mountPath: /var/lib/lastcall}
      volumes:
        # The runtime's socket and the system bus.
        - name: run
          {{- if .Values.agent.hostSockets }}
          hostPath: {path: /run, type: Directory}
          {{- else }}
          emptyDir: {}
          {{- end }}
        # Evidence that could not leave the node, until the node returns.
        - name: records
          hostPath: {path: /var/lib/lastcall, type: DirectoryOrCreate}
