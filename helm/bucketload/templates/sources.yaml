{{/*
Takes (list place names): a name, a list of names, or a map by name. Helm reads values as YAML 1.1, in which a bare
y, n, yes, no, on or off is a boolean. As a key, it arrives here as the text "true" or "false".
*/}}
{{- define "bucketload.refuseBooleanNames" -}}
{{- $place := first . }}
{{- $names := last . }}
{{- range $boolean, $words := dict "true" "y, yes, on or true" "false" "n, no, off or false" }}
  {{- $problem := printf "%s: Helm read a name as the boolean %s, as it does a bare %s. Put the name in quotes" $place $boolean $words }}
  {{- if kindIs "map" $names }}
    {{- if hasKey $names $boolean }}
      {{- fail (printf "%s. For a column that is really called %s, write %q" $problem $boolean (title $boolean)) }}
    {{- end }}
  {{- else if has (eq $boolean "true") (kindIs "slice" $names | ternary $names (list $names)) }}
    {{- fail $problem }}
  {{- end }}
{{- end }}
{{- end }}

{{- $files := dict }}
{{- range $name, $source := .Values.sources }}
  {{- if not (regexMatch "^[a-z][a-z0-9_]{0,49}$" $name) }}
    {{- fail (printf "sources.%s: a name starts with a-z and has up to 49 more of a-z, 0-9 and _" $name) }}
  {{- end }}
  {{- if has $name (list "true" "false") }}
    {{- include "bucketload.refuseBooleanNames" (list "sources" (eq $name "true")) }}
  {{- end }}
  {{- if and $source.destination (not (hasKey $.Values.destinations $source.destination)) }}
    {{- fail (printf "sources.%s.destination: there is no %s under destinations" $name $source.destination) }}
  {{- end }}
  {{- range $key, $names := pick $source "columns" "delete_when" "merge_key" "order_by" "partition_by" }}
    {{- include "bucketload.refuseBooleanNames" (list (printf "sources.%s.%s" $name $key) $names) }}
  {{- end }}
  {{- range $column, $settings := $source.columns }}
    {{- if kindIs "map" $settings }}
      {{- include "bucketload.refuseBooleanNames" (list (printf "sources.%s.columns.%s.aliases" $name $column) $settings.aliases) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $files (printf "%s.yaml" $name) (toYaml $source) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bucketload.metadata" (list . "sources") | nindent 2 }}
  {{- /* Argo CD's usual apply copies the whole object into an annotation, which holds 256 KiB. */}}
  {{- if gt (len (toJson $files)) 250000 }}
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true
  {{- end }}
data:
  {{- range $file, $text := $files }}
  {{ $file }}: {{ quote $text }}
  {{- end }}
