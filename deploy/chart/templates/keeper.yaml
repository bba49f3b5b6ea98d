{{- if .Values.keeper.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lastcall-keeper
  namespace: {{ toYaml .Release.Namespace }}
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
        {{- include "lastcall.more" (list 8 .Values.keeper.podLabels) }}
      {{- include "lastcall.optional" (list 6 "annotations" .Values.keeper.podAnnotations) }}
    spec:
      serviceAccountName: lastcall-keeper
      {{- include "lastcall.optional" (list 6 "imagePullSecrets" .Values.imagePullSecrets) }}
      enableServiceLinks: false
      # Enough to finish a post, and to note it.
      terminationGracePeriodSeconds: 30
      nodeSelector: {{ include "lastcall.keeperNodes" . }}
      # By default, a keeper that died with its node would not be replaced for 5 minutes.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        {{- include "lastcall.more" (list 8 .Values.keeper.tolerations) }}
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
          {{- include "lastcall.image" . | nindent 10 }}
          command: [/keeper]
          env:
            - name: LASTCALL_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- if not .Values.plain }}
            {{- include "lastcall.env" (pick .Values.keeper "cluster" "keepDays" "keepMegabytes" "port") }}
            {{- end }}
            {{- include "lastcall.more" (list 12 .Values.keeper.extraEnv) }}
          ports:
            - {name: metrics, containerPort: {{ .Values.keeper.port }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          {{- include "lastcall.keeperLimits" . }}
          volumeMounts:
            - {name: notify, mountPath: /etc/lastcall/notify, readOnly: true}
      volumes:
        # The addresses and keys of docs/keeper.md. Without the Secret nothing is sent.
        - name: notify
          secret: {secretName: {{ toYaml .Values.keeper.notifySecret }}, optional: true}
{{- end }}
