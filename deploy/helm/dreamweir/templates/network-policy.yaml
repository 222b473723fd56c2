{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "dreamweir.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # Workers and their collectives use free ports.
    - from:
        - podSelector:
            matchLabels: {{- include "dreamweir.labels" . | nindent 14 }}
    {{- with .Values.networkPolicy.clients }}
    - from: {{ toJson . }}
      ports: [{port: grpc}, {port: web}]
    {{- end }}
    {{- with .Values.networkPolicy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: metrics}]
    {{- end }}
{{- end }}
