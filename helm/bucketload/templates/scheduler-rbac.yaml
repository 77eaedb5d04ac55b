{{- $name := include "bucketload.name" . }}
{{- $metadata := include "bucketload.metadata" (list . "scheduler") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
  annotations: {{ toJson .Values.scheduler.serviceAccount.annotations }}
automountServiceAccountToken: false
---
# What KubernetesPodOperator needs to run a pod and follow its log.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, patch, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
{{- if include "bucketload.destinationConnections" . }}
# To hand a pod its destination's connection.
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-scheduler}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-scheduler, namespace: {{ quote .Release.Namespace }}}
