apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.coordinator.serviceAccountAnnotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, delete, deletecollection]
  # Each experiment's workers get credentials of their own.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, delete]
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
