apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, list, patch, delete, deletecollection]
  # It deletes a pod whose worker is frozen.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "dreamweir.name" . }}-workers]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "dreamweir.name" . | quote }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "dreamweir.name" . }}
    namespace: {{ .Release.Namespace }}
