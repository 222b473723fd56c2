{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "dreamweir.labels" . | nindent 6 }}
  podMetricsEndpoints:
    {{- /* The ranks that share a pod have a port each. */}}
    {{- range until (int (max 8 .Values.workers.gpusPerNode)) }}
    - port: metrics{{ if . }}-{{ . }}{{ end }}
      interval: {{ $.Values.podMonitor.interval }}
      relabelings:
        - {targetLabel: job, replacement: dreamweir}
    {{- end }}
{{- end }}
