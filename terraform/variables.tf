variable "name" {
  description = "The Helm release's name, and the start of each role's, queue's and rule's. Use it once in an AWS account."
  type        = string
  default     = "bucketload"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]([a-z0-9-]{0,22}[a-z0-9])?$", var.name))
    error_message = "name must be up to 24 lower-case letters, digits and inner hyphens, and start with a letter."
  }
}

variable "namespace" {
  description = "The release's namespace. It is created if it is missing, and never deleted."
  type        = string
  default     = "bucketload"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.namespace))
    error_message = "namespace must be up to 63 lower-case letters, digits and inner hyphens."
  }
}

variable "bucket" {
  description = "The landing bucket, in the provider's account and region."
  type = object({
    name                    = string               # Its name, without `s3://`.
    create                  = optional(bool, true) # With `false` it must exist, and nothing about it is changed.
    kms_key_arn             = optional(string)     # The key of its objects. By default S3's own keys encrypt them.
    keep_old_versions_days  = optional(number)     # How long overwritten and deleted objects are kept. By default, for ever.
    unfinished_uploads_days = optional(number, 7)  # When the parts of an unfinished upload are deleted.
    extra_policy_json       = optional(string)     # A policy whose statements join the bucket's, as for a sender in another account.
  })
  nullable = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.bucket.name))
    error_message = "bucket.name must be 3 to 63 lower-case letters, digits, dots and hyphens, without s3://."
  }

  validation {
    condition     = var.bucket.kms_key_arn == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/", var.bucket.kms_key_arn))
    error_message = "bucket.kms_key_arn must be a key's ARN. IAM does not accept an alias."
  }

  validation {
    condition = alltrue([
      for days in [var.bucket.keep_old_versions_days, var.bucket.unfinished_uploads_days] :
      days == null || can(regex("^[1-9][0-9]*$", days))
    ])
    error_message = "The bucket's numbers of days must be whole, and at least 1."
  }
}

# No type can say this: a column is a string or an object, and a null `schedule` differs from a missing one.
variable "sources" {
  description = "What to load, by name, with the [keys of a source](sources.md). A source in `bucket` gets a queue unless it sets `queue_url`, to a queue of its own or to `null`."
  type        = any
  nullable    = false

  validation {
    condition     = try(length(keys(var.sources)) > 0, false)
    error_message = "sources must be a map with at least one source."
  }

  validation {
    condition     = alltrue([for name in try(keys(var.sources), []) : can(regex("^[a-z][a-z0-9_]{0,49}$", name))])
    error_message = "A source's name must be a lower-case letter, then up to 49 letters, digits or underscores."
  }

  validation {
    condition     = alltrue([for source in var.sources : can(regex("^s3://[\\w.-]{3,255}(/[^*]*)?$", source.path))])
    error_message = "Every source needs a path such as s3://bucket/folder/, without a *."
  }

  validation {
    condition     = length(setsubtract(flatten([for source in var.sources : try(keys(source), [])]), local.source_keys)) == 0
    error_message = "A source has an unknown key. The keys are: ${join(", ", local.source_keys)}."
  }

  validation {
    condition = alltrue([
      for source in var.sources : try(source.queue_url, null) == null || can(regex(local.queue_url_pattern, source.queue_url))
    ])
    error_message = "A queue_url must look like https://sqs.REGION.amazonaws.com/ACCOUNT/NAME."
  }

  validation {
    condition = alltrue([
      for source in var.sources :
      try(source.after_load.move_to, null) == null || can(regex("^s3://[\\w.-]{3,255}(/[^*]*)?$", source.after_load.move_to))
    ])
    error_message = "An after_load.move_to must be a folder such as s3://archive/orders/, without a *."
  }

  validation {
    condition = alltrue([
      for source in var.sources :
      try(source.pod.service_account, null) == null || can(regex("^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$", source.pod.service_account))
    ])
    error_message = "A pod.service_account must be lower-case letters, digits, and inner dots and hyphens."
  }
}

variable "lake" {
  description = "An [Iceberg destination](../iceberg.md) in Glue, for the sources that name it. Their roles get access to it."
  type = object({
    bucket           = string                   # The bucket of its tables, without `s3://`.
    name             = optional(string, "lake") # What sources give as their `destination`.
    create_bucket    = optional(bool, true)     # With `false` it must exist, and nothing about it is changed.
    create_databases = optional(bool, true)     # A Glue database for each schema that its sources' tables are in. With `false` they must exist.
    kms_key_arn      = optional(string)         # The key of its objects. By default S3's own keys encrypt them.
    maintenance      = optional(bool, true)     # With `false`, compaction, expiry and clean-up are left to Glue's optimisers.
  })
  default = null

  validation {
    condition     = var.lake == null || can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.lake.bucket))
    error_message = "lake.bucket must be 3 to 63 lower-case letters, digits, dots and hyphens, without s3://."
  }

  validation {
    condition     = try(var.lake.kms_key_arn, null) == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/", var.lake.kms_key_arn))
    error_message = "lake.kms_key_arn must be a key's ARN. IAM does not accept an alias."
  }
}

variable "destinations" {
  description = "Other destinations, such as [Snowflake](../snowflake.md), as the chart's [`destinations`](values.md#destinations). The module grants no access to them. They are stored in the state, so give a private key as `privateKeySecret`, and any other secret through `existingSecret` or `connection`."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = can(keys(var.destinations))
    error_message = "destinations must be a map by name."
  }

  validation {
    condition     = !can(regex("\"(private_key|private_key_file_pwd|password|token)\":", jsonencode(var.destinations)))
    error_message = "destinations has a key or a password, which would be stored in the state. Put it in a Secret, and name that."
  }
}

variable "other_kms_key_arns" {
  description = "The keys of objects in other buckets that the loader reads, or archives to, without a `role_arn`."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.other_kms_key_arns : can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/", arn))])
    error_message = "other_kms_key_arns must hold keys' ARNs. IAM does not accept an alias."
  }
}

variable "identity" {
  description = "How pods get their IAM roles."
  type = object({
    type                     = string           # `pod_identity`, `irsa`, or `none` to make no role and use `secrets.aws_credentials`.
    cluster_name             = optional(string) # The EKS cluster, for `pod_identity`.
    oidc_provider_arn        = optional(string) # The cluster's IAM OIDC provider, for `irsa`.
    permissions_boundary_arn = optional(string) # A boundary for every role.
    managed_policies         = optional(number) # How many each role has beside its inline one. By default none for 64 sources, one more for each 38, and at most 10, or 9 with a `lake`.
  })
  nullable = false

  validation {
    condition     = contains(["pod_identity", "irsa", "none"], var.identity.type)
    error_message = "identity.type must be pod_identity, irsa or none."
  }

  validation {
    condition     = var.identity.type != "pod_identity" || var.identity.cluster_name != null
    error_message = "Pod Identity needs identity.cluster_name."
  }

  validation {
    condition     = var.identity.type != "irsa" || can(regex("^arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/.", var.identity.oidc_provider_arn))
    error_message = "IRSA needs identity.oidc_provider_arn, the ARN of the cluster's IAM OIDC provider."
  }

  validation {
    condition     = var.identity.managed_policies == null || can(regex("^[0-9]+$", var.identity.managed_policies))
    error_message = "identity.managed_policies must be a whole number, and at least 0."
  }
}

variable "images" {
  description = "The images that `make images` builds, in a registry that the cluster can reach."
  type = object({
    airflow = string # Airflow's, with its tag or digest.
    loader  = string # The loader's, with its tag or digest.
  })
  nullable = false
}

variable "pool" {
  description = "The Airflow pool that every source's loads share."
  type = object({
    name  = optional(string, "warehouse") # Its name in Airflow.
    slots = optional(number, 4)           # The most loader pods that run at once.
  })
  default  = {}
  nullable = false

  validation {
    condition     = can(regex("^[1-9][0-9]*$", var.pool.slots))
    error_message = "pool.slots must be a whole number, and at least 1."
  }
}

variable "secrets" {
  description = "The names of Secrets in the namespace. Terraform never reads them, so their values stay out of its state."
  type = object({
    warehouse       = optional(string) # Has the warehouse's `url`. By default the chart runs a PostgreSQL.
    metadata        = optional(string) # Has the `url` of Airflow's own database. By default the chart runs a PostgreSQL.
    admin           = optional(string) # Has the first user's `password`. By default the chart generates one.
    airflow_keys    = optional(string) # Has `fernet-key`, `jwt-secret` and `api-secret-key`. By default the chart generates them.
    aws_credentials = optional(string) # Has `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, which take the place of the roles `airflow` and `loader`.
  })
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for name in var.secrets : name == null || can(regex("^[a-z0-9][a-z0-9.-]*$", name))])
    error_message = "secrets must hold the names of Kubernetes Secrets, not their values."
  }
}

variable "aws_endpoint" {
  description = "Where pods reach a stand-in for S3, SQS, STS and Glue. With an `http://` address, the bucket does not insist on TLS. For S3 alone, set `s3.endpoint` in `helm_values`."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^(https?://.+)?$", var.aws_endpoint))
    error_message = "aws_endpoint must start with https:// or http://."
  }
}

variable "helm_values" {
  description = "More of the chart's values, as YAML documents. The other variables win over them. They are stored in the state, so put no secret here."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for document in var.helm_values : can(keys(yamldecode(document)))])
    error_message = "Each of helm_values must be a YAML map, such as file(\"values.yaml\")."
  }
}

variable "helm_timeout_seconds" {
  description = "How long to wait for the release to become ready."
  type        = number
  default     = 900
  nullable    = false
}

variable "tags" {
  description = "Tags for every AWS resource."
  type        = map(string)
  default     = {}
  nullable    = false
}
