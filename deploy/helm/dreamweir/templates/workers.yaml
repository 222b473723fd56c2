# The coordinator makes each experiment's pods from this. It also owns them, so that
# they go when the release does.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "dreamweir.name" . }}-workers
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
data:
  pod.json: {{ include "dreamweir.worker" . | fromYaml | toJson | quote }}
  settings.json: {{ include "dreamweir.settings" . | fromYaml | toJson | quote }}
