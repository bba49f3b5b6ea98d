{{- define "lastcall.image" -}}
image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Not empty if the server can confine the agent. */}}
{{- define "lastcall.confines" }}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}yes{{ end }}
{{- end }}

{{/* Not empty if the agent needs SYS_RESOURCE. A pod that adds it cannot start on a node that lacks it, as nested nodes may. */}}
{{- define "lastcall.raisesMemlock" }}
{{- if eq .Values.agent.raiseMemlock "always" }}yes
{{- else if eq .Values.agent.raiseMemlock "auto" }}
{{- range (lookup "v1" "Node" "" "").items }}
{{- if regexMatch `^(4\.|5\.(\d|10)\.)` (dig "status" "nodeInfo" "kernelVersion" "" .) }}yes{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Turns each value that is not empty into its flag's variable. The kubelet would expand $(NAME) in a bare $. */}}
{{- define "lastcall.env" }}
{{- range $name, $value := . }}
{{- $text := kindIs "float64" $value | ternary (int64 $value) $value | toString }}
{{- if $text }}
            - {name: LASTCALL_{{ snakecase $name | upper }}, value: {{ replace "$" "$$" $text | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "lastcall.resources" }}
{{- with .requests }}
            requests: {{ include "lastcall.oneLine" . }}
{{- end }}
{{- with .limits }}
            limits: {{ include "lastcall.oneLine" . }}
{{- end }}
{{- end }}

{{/* What a container that runs /keeper may use and do. */}}
{{- define "lastcall.keeperLimits" }}
          resources:
            {{- include "lastcall.resources" .Values.keeper.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL]}
{{- end }}

{{/* A map of short scalars, in the style of the rest. */}}
{{- define "lastcall.oneLine" -}}
{ {{- toYaml . | replace "\n" ", " -}} }
{{- end }}

{{/* Takes an indent and a list or map, and goes on with the one above it. */}}
{{- define "lastcall.more" }}
{{- with last . }}{{ toYaml . | nindent (first $) }}{{ end }}
{{- end }}

{{/* Takes an indent, a key and its value, and leaves out an empty one. */}}
{{- define "lastcall.optional" }}
{{- with last . }}{{ dict (index $ 1) . | toYaml | nindent (first $) }}{{ end }}
{{- end }}
