{{/* A pod's labels and annotations. Takes root, component, values (the component's), and optionally annotations. */}}
{{- define "bucketload.podMetadata" -}}
{{- $own := include "bucketload.labels" (list .root .component) | fromYaml -}}
labels: {{ merge $own (.values.podLabels | default dict) | toJson }}
annotations: {{ merge dict (.annotations | default dict) (.values.podAnnotations | default dict) | toJson }}
{{- end }}

{{/*
What every pod's spec has. With containerSecurity it meets the `restricted` Pod Security Standard.
Takes root, values (the component's), and optionally user, apiToken, and account (one of the chart's) or sourceAccount.
*/}}
{{- define "bucketload.podSettings" -}}
{{- $user := .user | default 10001 -}}
{{- $account := printf "%s-%s" (include "bucketload.name" .root) (.account | default "unprivileged") -}}
serviceAccountName: {{ .sourceAccount | default $account | quote }}
automountServiceAccountToken: {{ .apiToken | default false }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key, $value := pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "bucketload.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes a `storage` value. Kubernetes keeps a StatefulSet's claims, and a reinstall finds them by name. */}}
{{- define "bucketload.claimSpec" -}}
accessModes: [ReadWriteOnce]
{{- with .className }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ quote .size }}}
{{- end }}

{{/* Takes (list variable secret key). */}}
{{- define "bucketload.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}
{{- end }}

{{/* Takes a list from the values, and continues a list of the chart's with its items. */}}
{{- define "bucketload.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* How a pod reaches AWS. Plain AWS_ENDPOINT_URL would send every service's requests to one address. */}}
{{- define "bucketload.awsEnv" -}}
- {name: AWS_DEFAULT_REGION, value: {{ quote .Values.s3.region }}}
{{- range $service, $settings := pick .Values "s3" "sqs" "sts" }}
{{- with $settings.endpoint }}
- {name: AWS_ENDPOINT_URL_{{ upper $service }}, value: {{ quote . }}}
{{- end }}
{{- end }}
{{- with .Values.s3.existingSecret }}
{{ include "bucketload.secretEnv" (list "AWS_ACCESS_KEY_ID" . "AWS_ACCESS_KEY_ID") }}
{{ include "bucketload.secretEnv" (list "AWS_SECRET_ACCESS_KEY" . "AWS_SECRET_ACCESS_KEY") }}
- {name: AWS_EC2_METADATA_DISABLED, value: "true"}
{{- end }}
{{- end }}

{{/* How a pod reaches S3, the warehouse and the destinations. */}}
{{- define "bucketload.dataEnv" -}}
{{ include "bucketload.awsEnv" . }}
{{- include "bucketload.warehouseEnv" . }}
{{- include "bucketload.destinationsEnv" . }}
{{- end }}

{{- define "bucketload.warehouseEnv" -}}
{{- with .Values.warehouse.existingSecret }}
{{ include "bucketload.secretEnv" (list "BUCKETLOAD_WAREHOUSE_URL" . "url") }}
{{- else }}
- name: BUCKETLOAD_WAREHOUSE_URL
  value: postgresql://warehouse@{{ include "bucketload.name" . }}-postgresql/warehouse
{{ include "bucketload.secretEnv" (list "PGPASSWORD" (include "bucketload.postgresqlSecret" .) "warehouse-password") }}
{{- end }}
{{- end }}
