# These comments become values.schema.json and docs/reference/values.md: run `make format` after a change.
# A last line that starts with @schema adds to its key's schema.

# What to load: one entry per source, with the keys of a source file. Each becomes the DAG `bucketload_<name>`.
# A change reaches Airflow within about two minutes and restarts nothing.
# For example, `{orders: {path: "s3://landing/orders/"}}`.
sources: {}

# The [Iceberg catalogs](../iceberg.md) and [Snowflake accounts](../snowflake.md) that sources can name as their
# `destination`. Each has its settings here, as in
# `{lake: {type: iceberg, catalog: {type: glue, warehouse: "s3://lake/"}}}`. Snowflake's may add `privateKeySecret`, a
# Secret with the key `private_key` and perhaps `passphrase`. If the settings hold any other secret, a destination has
# instead `existingSecret`, a Secret whose key `settings` has them as YAML or JSON, or `connection`, the id of an
# Airflow connection. A change restarts the scheduler.
destinations: {}

pool:
  # The Airflow pool that every source's load tasks share.
  # @schema {minLength: 1}
  name: warehouse
  # The most loader pods that run at once. Keep it below `airflow.config.core.parallelism`.
  slots: 4

s3:
  # The AWS region of the buckets.
  region: us-east-1
  # The address of an S3-compatible store. Empty means AWS. Roles, and queues at AWS, do not use it.
  # @schema {pattern: "^(https?://.+)?$"}
  endpoint: ""
  # A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty where the service
  # accounts carry the identity (IRSA or Pod Identity). The pods of a source with `pod.service_account` do not get it.
  existingSecret: ""

sqs:
  # The address of a stand-in for SQS. Empty means AWS, or `s3.endpoint` for a `queue_url` that is not at AWS.
  # @schema {pattern: "^(https?://.+)?$"}
  endpoint: ""

sts:
  # The address at which roles are assumed. Empty means AWS.
  # @schema {pattern: "^(https?://.+)?$"}
  endpoint: ""

warehouse:
  # A Secret whose key `url` is the postgresql:// URL of the database to load. Its role needs CREATE on that
  # database. Empty means the bundled PostgreSQL.
  existingSecret: ""

metadata:
  # A Secret whose key `url` is the SQLAlchemy URL of Airflow's own database. Empty means the bundled PostgreSQL.
  existingSecret: ""

# Who is told, once, of failures, held files and late sources. A change restarts Airflow.
notifications:
  # The id of an Airflow connection of the type `slackwebhook`. Empty means no Slack.
  slackConnection: ""
  # The addresses to mail.
  emailTo: []
  # The id of the Airflow connection, of the type `smtp`, that mails them.
  # @schema {minLength: 1}
  smtpConnection: smtp_default

# The pull secrets of every pod, as in `[{name: registry}]`.
imagePullSecrets: []

airflow:
  # Built from dags/Dockerfile. The default is the name that `make images` gives it.
  image: localhost/bucketload-airflow:dev
  imagePullPolicy: IfNotPresent
  # A Secret with the keys fernet-key, jwt-secret and api-secret-key. Empty means that they are generated once.
  existingSecret: ""
  admin:
    # The first user, who has the role Admin.
    # @schema {minLength: 1}
    username: admin
    # A Secret whose key `password` is the password that this user is created with. Empty means a generated one.
    existingSecret: ""
  # Airflow's settings, by section and key. A change restarts Airflow. They go into a ConfigMap, so put secret
  # ones in `extraEnv`.
  # @schema {additionalProperties: {type: object}}
  config:
    # @schema {additionalProperties: true}
    core:
      # The most tasks that run at once. Each is a process in the scheduler's pod.
      parallelism: 16
    # @schema {additionalProperties: true}
    dag_processor:
      # All sources come from one DAG file, so one process is enough.
      parsing_processes: 1
    # @schema {additionalProperties: true}
    scheduler:
      # Seconds between the scheduler's passes. A run waits for several, so this adds to every file's latency.
      scheduler_idle_sleep_time: 0.3
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

ingress:
  # Publishes Airflow's UI and REST API.
  enabled: false
  # The host name, which also becomes Airflow's base URL.
  host: ""
  # The IngressClass. Empty means the cluster's default class.
  className: ""
  annotations: {}
  tls:
    # Whether people reach the host over HTTPS.
    enabled: true
    # The Secret with the certificate. Empty leaves it to the controller, as with an ALB and ACM.
    secretName: ""
  # The addresses or networks, separated by commas, whose X-Forwarded headers Airflow believes.
  trustedProxies: "*"

networkPolicy:
  # Closes the release's pods to every connection that they do not need.
  enabled: true
  # Who else may reach Airflow's UI and API, as in a NetworkPolicy's `from`. Empty means anyone if there is an
  # Ingress or the Service is not a ClusterIP, and otherwise no one.
  airflowClients: []
  # Who else may reach the bundled PostgreSQL, as in a NetworkPolicy's `from`.
  warehouseClients: []
  # Lets pods connect only to each other, DNS, ports 443 and 6443, Pod Identity's agent, the port of each
  # `endpoint`, and port 5432 if a database is external. A catalog on another port needs `extraEgress`.
  restrictEgress: false
  # More that `restrictEgress` allows, as in a NetworkPolicy's `egress`.
  extraEgress: []

# Serves the UI and the REST API. It also migrates the metadata database and sizes the pool when it starts.
apiServer:
  # With more than one, the chart adds a PodDisruptionBudget.
  replicas: 1
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1536Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Schedules the tasks and runs them: it lists buckets, plans batches and starts loader pods.
scheduler:
  serviceAccount:
    annotations: {}
  # The volume of task logs. Uninstalling keeps it.
  storage:
    size: 10Gi
    className: ""
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 6Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Turns the sources into DAGs.
dagProcessor:
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Waits on the sources' queues. It runs only while some source has `queue_url`.
triggerer:
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1536Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# The pods that load batches. A change applies to the next pods and restarts nothing.
loader:
  # Built from loader_image/Dockerfile. The default is the name that `make images` gives it.
  image: localhost/bucketload-loader:dev
  imagePullPolicy: IfNotPresent
  serviceAccount:
    annotations: {}
  # The accounts that sources may name as their `pod.service_account`, by their whole names. Each may have
  # `annotations`, or `create: false` if it exists already. For example, `{finance: {}, people: {create: false}}`.
  sourceServiceAccounts: {}
  # The warehouse connections that each pod may open.
  connections: 2
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  # The disk that a pod may fill with files and their rows. A file that does not fit is read from S3 more than once.
  # It is requested as `ephemeral-storage`, unless `resources` has a request or a limit for that.
  scratchSize: 4Gi
  # Requests and limits. The loader sizes its threads from the CPU limit.
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: 2, memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Serves Prometheus metrics from the ledger, on port 9464. They name the sources, and need no login.
metrics:
  # Whether to run the exporter.
  enabled: false
  # Who may scrape it, as in a NetworkPolicy's `from`. Empty means any pod of the cluster.
  clients: []
  # Labels for the two resources below, by which the Prometheus Operator selects them.
  labels: {}
  # Adds a ServiceMonitor.
  serviceMonitor: false
  alerts:
    # Adds a PrometheusRule.
    enabled: false
    # Where people on call can open docs/operating.md. Each alert links to its section.
    # @schema {minLength: 1}
    runbookUrl: docs/operating.md
    # How long a file may wait for a loader.
    backlogMinutes: 60
  resources:
    requests: {cpu: 10m, memory: 96Mi}
    limits: {memory: 256Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Deletes Airflow's old runs and task logs. It never touches the ledger or a table.
cleanup:
  # How long runs and logs are kept. A change restarts the scheduler.
  keepDays: 14
  # When old runs are deleted, as a cron expression in UTC. Old logs are deleted every hour.
  schedule: "17 3 * * *"
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# One server for the warehouse and Airflow's metadata, with no replica and no backups.
# It is left out when both warehouse.existingSecret and metadata.existingSecret are set.
postgresql:
  # Any image with PostgreSQL 15 or later on PATH and a user 999. A volume stays with its major version.
  image: postgres:17-bookworm
  imagePullPolicy: IfNotPresent
  # A Secret with the keys airflow-password and warehouse-password; the first goes into a URL unescaped.
  # Empty means that they are generated once.
  existingSecret: ""
  service:
    type: ClusterIP
    annotations: {}
  # The volume of both databases. Uninstalling keeps it.
  storage:
    size: 20Gi
    className: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
