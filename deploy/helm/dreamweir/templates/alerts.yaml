{{- if and .Values.podMonitor.enabled .Values.podMonitor.alerts }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $own := printf "absent(dreamweir_experiments{namespace=%q})" .Release.Namespace }}
  {{- .Files.Get "alerts.yml" | replace "absent(dreamweir_experiments)" $own | nindent 2 }}
{{- end }}
