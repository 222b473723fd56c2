apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "dreamweir.labels" . | nindent 6 }}
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        {{- include "dreamweir.labels" . | nindent 8 }}
        app.kubernetes.io/component: coordinator
      annotations:
        dreamweir/workers: {{ cat (include "dreamweir.worker" .) (include "dreamweir.settings" .) | sha256sum }}
    spec:
      serviceAccountName: {{ include "dreamweir.name" . }}
      {{- include "dreamweir.pod" (list . .Values.coordinator) | nindent 6 }}
        - name: state
          persistentVolumeClaim: {claimName: {{ include "dreamweir.claim" (list . "state") | quote }}}
        {{- with .Values.credentials.usersSecret }}
        - name: users
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
      containers:
        - name: coordinator
          {{- include "dreamweir.container" (list . .Values.coordinator) | nindent 10 }}
            {{- if not .Values.objectStorage.url }}
            - {name: runs, mountPath: /var/lib/dreamweir/runs}
            {{- end }}
            {{- if .Values.credentials.usersSecret }}
            - {name: users, mountPath: /etc/dreamweir/users, readOnly: true}
            {{- end }}
            - {name: state, mountPath: /var/lib/dreamweir/state}
          command:
            - dreamweir
            - serve
            - --launcher=kubernetes
            - --listen=0.0.0.0:7340
            - --metrics-listen=$(POD_IP):9400
            - --web-listen=$(POD_IP):7342
            - --advertise={{ include "dreamweir.name" . }}.{{ .Release.Namespace }}.svc:7340
            - --state-dir=/var/lib/dreamweir/state
            - --runs-dir={{ .Values.objectStorage.url | default "/var/lib/dreamweir/runs" }}
            - --max-running={{ .Values.maxRunning }}
            - --workers-config={{ include "dreamweir.name" . }}-workers
            - --service-account=/var/run/secrets/kubernetes.io/serviceaccount
            {{- if .Values.credentials.usersSecret }}
            - --users=/etc/dreamweir/users/users
            {{- end }}
            {{- if .Values.credentials.insecure }}
            - --insecure
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7340}
            - {name: web, containerPort: 7342}
            - {name: metrics, containerPort: 9400}
          readinessProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            initialDelaySeconds: 30
            periodSeconds: 20
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "dreamweir.name" . }}
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "dreamweir.labels" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
  ports:
    - {name: grpc, port: 7340, targetPort: grpc}
    - {name: web, port: 7342, targetPort: web}
---
# Apart, so that it stays within the cluster whatever the type of the other.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "dreamweir.name" . }}-metrics
  labels: {{- include "dreamweir.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "dreamweir.labels" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
  ports:
    - {name: metrics, port: 9400, targetPort: metrics}
