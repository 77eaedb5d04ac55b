{{/* Airflow's settings as environment variables: what the chart needs, then airflow.config over it. */}}
{{- define "bucketload.airflowConfig" -}}
{{- $settings := dict
  "AIRFLOW__CORE__AUTH_MANAGER" "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
  "AIRFLOW__CORE__EXECUTOR" "bucketload_airflow.executor.PreloadingExecutor"
  "AIRFLOW__CORE__EXECUTION_API_SERVER_URL" (printf "http://%s-api-server:8080/execution/" (include "bucketload.name" .))
  "AIRFLOW__LOGGING__BASE_LOG_FOLDER" "/home/bucketload/logs"
  "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG" "false"
  "AIRFLOW__LOGGING__DAG_PROCESSOR_LOG_TARGET" "stdout"
  "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK" "true"
  "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL" "30"
  "BUCKETLOAD_POD_TEMPLATE" "/etc/bucketload/loader/pod.yaml"
  "BUCKETLOAD_POOL" .Values.pool.name
  "BUCKETLOAD_POOL_SLOTS_FILE" "/etc/bucketload/loader/pool-slots"
  "BUCKETLOAD_RUNNER" "kubernetes"
  "BUCKETLOAD_SOURCES_DIR" "/etc/bucketload/sources"
-}}
{{- with include "bucketload.destinationConnections" . }}
  {{- $_ := set $settings "BUCKETLOAD_DESTINATION_CONN_IDS" . }}
{{- end }}
{{- with .Values.notifications.slackConnection }}
  {{- $_ := set $settings "BUCKETLOAD_SLACK_CONN_ID" . }}
{{- end }}
{{- with .Values.notifications.emailTo }}
  {{- $_ := set $settings "BUCKETLOAD_EMAIL_TO" (join "," .) }}
  {{- $_ := set $settings "BUCKETLOAD_SMTP_CONN_ID" $.Values.notifications.smtpConnection }}
{{- end }}
{{- if .Values.ingress.enabled }}
  {{- $_ := set $settings "AIRFLOW__API__BASE_URL" (include "bucketload.ingressUrl" .) }}
{{- end }}
{{- range $section, $options := .Values.airflow.config }}
  {{- range $key, $value := $options }}
    {{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
    {{- $_ := set $settings (printf "AIRFLOW__%s__%s" $section $key | upper) $text }}
  {{- end }}
{{- end }}
{{- toYaml $settings }}
{{- end }}

{{/* Takes what podMetadata takes. Only a change of Airflow's settings restarts a pod from here. */}}
{{- define "bucketload.airflowPodMetadata" -}}
{{- $checksum := dict "checksum/config" (include "bucketload.airflowConfig" .root | sha256sum) -}}
{{- include "bucketload.podMetadata" (merge (dict "annotations" $checksum) .) -}}
{{- end }}

{{/*
What every Airflow container has. Takes root and values (the component's).
It ends in the list `env`, so that the caller can add to that list.
*/}}
{{- define "bucketload.airflowContainer" -}}
{{- $root := .root -}}
{{- $name := include "bucketload.name" $root -}}
{{- $keys := include "bucketload.airflowSecret" $root -}}
image: {{ quote $root.Values.airflow.image }}
imagePullPolicy: {{ $root.Values.airflow.imagePullPolicy }}
resources: {{ toJson .values.resources }}
{{ include "bucketload.containerSecurity" . }}
volumeMounts:
- {name: home, mountPath: /home/bucketload}
- {name: logs, mountPath: /home/bucketload/logs}
- {name: tmp, mountPath: /tmp}
- {name: sources, mountPath: /etc/bucketload/sources}
- {name: loader, mountPath: /etc/bucketload/loader}
{{- include "bucketload.items" $root.Values.airflow.extraVolumeMounts }}
envFrom:
- configMapRef: {name: {{ $name }}-airflow}
env:
{{ include "bucketload.secretEnv" (list "AIRFLOW__CORE__FERNET_KEY" $keys "fernet-key") }}
{{ include "bucketload.secretEnv" (list "AIRFLOW__API_AUTH__JWT_SECRET" $keys "jwt-secret") }}
{{ include "bucketload.secretEnv" (list "AIRFLOW__API__SECRET_KEY" $keys "api-secret-key") }}
{{- with $root.Values.metadata.existingSecret }}
{{ include "bucketload.secretEnv" (list "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" . "url") }}
{{- else }}
{{ include "bucketload.secretEnv" (list "METADATA_PASSWORD" (include "bucketload.postgresqlSecret" $root) "airflow-password") }}
- name: AIRFLOW__DATABASE__SQL_ALCHEMY_CONN
  value: postgresql+psycopg://airflow:$(METADATA_PASSWORD)@{{ $name }}-postgresql/airflow
{{- end }}
{{- include "bucketload.items" $root.Values.airflow.extraEnv }}
{{- end }}

{{/* The volumes that airflowContainer mounts, except `logs`, which only the scheduler keeps. */}}
{{- define "bucketload.airflowVolumes" -}}
- {name: home, emptyDir: {}}
- {name: tmp, emptyDir: {}}
- {name: sources, configMap: {name: {{ include "bucketload.name" . }}-sources}}
- {name: loader, configMap: {name: {{ include "bucketload.name" . }}-loader}}
{{- include "bucketload.items" .Values.airflow.extraVolumes }}
{{- end }}

{{/* An init container that waits for the API server's pod to migrate the database. Takes root and values. */}}
{{- define "bucketload.awaitMigrations" -}}
- name: await-migrations
  command: [sh, -c, airflow db check --retry 150 --retry-delay 2 && airflow db check-migrations -t 600]
  {{- include "bucketload.airflowContainer" . | nindent 2 }}
{{- end }}

{{/* Takes a job type, for a component that serves no HTTP. Each check starts Airflow anew, so they are far apart. */}}
{{- define "bucketload.heartbeatProbe" -}}
livenessProbe:
  exec: {command: [airflow, jobs, check, --job-type, {{ . }}, --local]}
  initialDelaySeconds: 180
  periodSeconds: 120
  timeoutSeconds: 90
  failureThreshold: 3
{{- end }}
