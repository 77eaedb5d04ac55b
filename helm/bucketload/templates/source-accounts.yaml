{{- $accounts := .Values.loader.sourceServiceAccounts }}
{{- range $name, $source := .Values.sources }}
  {{- with ($source.pod).service_account }}
    {{- if not (hasKey $accounts .) }}
      {{- fail (printf "sources.%s.pod.service_account: there is no %s under loader.sourceServiceAccounts" $name .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $name, $account := $accounts }}
{{- range list "scheduler" "loader" "unprivileged" }}
  {{- if eq $name (printf "%s-%s" (include "bucketload.name" $) .) }}
    {{- fail (printf "loader.sourceServiceAccounts.%s is one of the chart's own accounts. Choose another name" $name) }}
  {{- end }}
{{- end }}
{{- if dig "create" true $account }}
---
# Like the loader's, an identity for cloud credentials only.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set (include "bucketload.metadata" (list $ "loader") | fromYaml) "name" $name | toYaml | nindent 2 }}
  annotations: {{ toJson ($account.annotations | default dict) }}
automountServiceAccountToken: false
{{- /* Every namespace has an account called default, so not finding that means that Helm cannot look. */}}
{{- else if and (lookup "v1" "ServiceAccount" $.Release.Namespace "default") (not (lookup "v1" "ServiceAccount" $.Release.Namespace $name)) }}
  {{- fail (printf "loader.sourceServiceAccounts.%s: the namespace has no such account. Make it, or leave out `create: false`" $name) }}
{{- end }}
{{- end }}
