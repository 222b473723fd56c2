{{- define "dreamweir.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "dreamweir.labels" -}}
app.kubernetes.io/name: dreamweir
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "dreamweir.secret" -}}
{{ .Values.credentials.existingSecret | default (printf "%s-credentials" (include "dreamweir.name" .)) }}
{{- end }}

{{/* Takes (list $ "runs") or (list $ "state"). */}}
{{- define "dreamweir.claim" -}}
{{- $root := index . 0 -}}
{{ (index $root.Values.storage (index . 1)).existingClaim | default (printf "%s-%s" (include "dreamweir.name" $root) (index . 1)) }}
{{- end }}

{{/* What the coordinator's pod and the workers' have alike. Takes (list $ .Values.workers). */}}
{{- define "dreamweir.pod" -}}
{{- $root := index . 0 -}}
{{- $own := index . 1 -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
securityContext: {{ toJson $root.Values.podSecurityContext }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
volumes:
  - name: runs
    {{- if $root.Values.objectStorage.url }}
    emptyDir: {}
    {{- else }}
    persistentVolumeClaim: {claimName: {{ include "dreamweir.claim" (list $root "runs") | quote }}}
    {{- end }}
  - {name: scratch, emptyDir: {}}
  {{- if not $root.Values.credentials.insecure }}
  - name: credentials
    secret: {secretName: {{ include "dreamweir.secret" $root | quote }}, defaultMode: 288}
  {{- end }}
{{- end }}

{{- define "dreamweir.container" -}}
{{- $root := index . 0 -}}
image: {{ required "set image to one that the Dockerfile has built" $root.Values.image | quote }}
resources: {{ toJson (index . 1).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- with $root.Values.objectStorage.secret }}
envFrom: [{secretRef: {name: {{ quote . }}}}]
{{- end }}
env:
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  - {name: OMP_WAIT_POLICY, value: PASSIVE}
  {{- if not $root.Values.credentials.insecure }}
  - {name: DREAMWEIR_CREDENTIALS, value: /etc/dreamweir/credentials}
  {{- end }}
volumeMounts:
  - {name: scratch, mountPath: /tmp}
  {{- if not $root.Values.credentials.insecure }}
  - {name: credentials, mountPath: /etc/dreamweir/credentials, readOnly: true}
  {{- end }}
{{- end }}

{{- define "dreamweir.worker" -}}
metadata:
  labels:
    {{- include "dreamweir.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
spec:
  automountServiceAccountToken: false
  {{- with .Values.workers.serviceAccount }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  terminationGracePeriodSeconds: {{ .Values.workers.terminationGracePeriodSeconds }}
  {{- include "dreamweir.pod" (list . .Values.workers) | nindent 2 }}
  containers:
    - name: worker
      {{- include "dreamweir.container" (list . .Values.workers) | nindent 6 }}
        - {name: runs, mountPath: {{ include "dreamweir.runs" . }}, readOnly: {{ not .Values.objectStorage.url }}}
{{- end }}

{{/* With object storage, the coordinator keeps its copies of the runs' files beside its database. */}}
{{- define "dreamweir.runs" -}}
/var/lib/dreamweir/{{ if .Values.objectStorage.url }}state/{{ end }}runs
{{- end }}

{{- define "dreamweir.settings" -}}
gpusPerNode: {{ int .Values.workers.gpusPerNode }}
queue: {{ quote .Values.workers.queue }}
reserved:
  - secret/{{ include "dreamweir.secret" . }}
  - secret/{{ .Values.credentials.usersSecret }}
  - claim/{{ include "dreamweir.claim" (list . "state") }}
  - written_claim/{{ include "dreamweir.claim" (list . "runs") }}
  - service_account/{{ include "dreamweir.name" . }}
{{- end }}
