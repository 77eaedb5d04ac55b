{{/* A variable for each destination, except those that Airflow hands to pods from its connections. */}}
{{- define "bucketload.destinationsEnv" -}}
{{- range $name, $destination := .Values.destinations }}
{{- $variable := printf "BUCKETLOAD_DESTINATION_%s" (upper $name) }}
{{- if $destination.existingSecret }}
{{ include "bucketload.secretEnv" (list $variable $destination.existingSecret "settings") }}
{{- else if not $destination.connection }}
{{- $settings := toJson $destination }}
{{- if regexMatch `(?i)"([^"]*[-._])?(secret[^"]*|token|credential|password|authorization)":|://[^/"]*:[^/"]*@|[?&]password=` (toRawJson $destination) }}
  {{- fail (printf "destinations.%s has a secret, which would show in every pod's spec. Put its settings in an existingSecret or a connection" $name) }}
{{- end }}
{{- /* Kubernetes would expand a $(NAME). */}}
- {name: {{ $variable }}, value: {{ replace "$" "$$" $settings | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{/* As `lake=its_connection,other=another`, or empty. */}}
{{- define "bucketload.destinationConnections" -}}
{{- $pairs := list }}
{{- range $name, $destination := .Values.destinations }}
  {{- with $destination.connection }}
    {{- $pairs = append $pairs (printf "%s=%s" $name .) }}
  {{- end }}
{{- end }}
{{- join "," $pairs }}
{{- end }}
