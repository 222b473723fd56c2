{{- if not (or .Values.credentials.insecure .Values.credentials.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "dreamweir.secret" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
# A tool that renders the chart without the cluster, as Argo CD does, would replace it at each sync.
immutable: true
data:
  {{- with lookup "v1" "Secret" .Release.Namespace (include "dreamweir.secret" .) }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- $authority := genCA "dreamweir-ca" 3650 }}
  {{- $certificate := genSignedCert "dreamweir" nil (prepend .Values.credentials.names "dreamweir") 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
  token: {{ randAlphaNum 48 | b64enc }}
  {{- end }}
{{- end }}
