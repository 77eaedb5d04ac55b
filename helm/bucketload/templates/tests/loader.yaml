{{- /* A pod for the loader's account, which is "" here, and one for each account that a source names. */}}
{{- $accounts := list "" }}
{{- range .Values.sources }}
  {{- $accounts = append $accounts ((.pod).service_account | default "") | uniq }}
{{- end }}
{{- range $account := $accounts }}
{{- $pod := dict "root" $ "component" "test-loader" "values" $.Values.loader "account" "loader" "sourceAccount" $account
  "annotations" (dict "helm.sh/hook" "test") }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "bucketload.name" $ }}-test-loader{{ with $account }}-{{ . }}{{ end }}
  namespace: {{ quote $.Release.Namespace }}
  {{- include "bucketload.podMetadata" $pod | nindent 2 }}
spec:
  restartPolicy: Never
  {{- include "bucketload.podSettings" $pod | nindent 2 }}
  containers:
  - name: test
    command: [python, -m, bucketload_airflow.chart.check_loader{{ with $account }}, {{ quote . }}{{ end }}]
    {{- include "bucketload.loaderContainer" $ | nindent 4 }}
    - {name: sources, mountPath: /etc/bucketload/sources}
  volumes:
  {{- include "bucketload.loaderVolumes" $ | nindent 2 }}
  - {name: sources, configMap: {name: {{ include "bucketload.name" $ }}-sources}}
{{- end }}
