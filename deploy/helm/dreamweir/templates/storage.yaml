{{- range $name, $volume := .Values.storage }}
{{- if not (or $volume.existingClaim (and (eq $name "runs") $.Values.objectStorage.url)) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "dreamweir.claim" (list $ $name) }}
  labels: {{- include "dreamweir.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ $volume.accessMode }}]
  {{- with $volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $volume.size }}}
{{- end }}
{{- end }}
