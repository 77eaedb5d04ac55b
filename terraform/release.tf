# The chart, with its pool and sources.

locals {
  chart        = "${path.module}/../helm/bucketload"
  chart_digest = sha1(join("", [for file in fileset(local.chart, "**") : filesha1("${local.chart}/${file}")]))

  irsa = {
    for role in keys(local.service_accounts) : role => {
      annotations = var.identity.type == "irsa" ? { "eks.amazonaws.com/role-arn" = aws_iam_role.this[role].arn } : {}
    }
  }

  # The release thus waits for a new association, and then replaces the pods that were created without it.
  pod_identity = {
    podAnnotations = {
      for role, wait in time_sleep.pod_identity : "bucketload/${role}-association" => wait.triggers.association
      if contains(keys(local.chart_accounts), role) # A source's new account is no reason to restart Airflow.
    }
  }

  # What is not set is left out, so that helm_values can set it.
  endpoint = var.aws_endpoint == "" ? {} : { endpoint = var.aws_endpoint }
  secrets  = { for use, name in var.secrets : use => name == null ? {} : { existingSecret = name } }

  values = {
    sources = {
      for name, source in var.sources :
      name => merge(source, try({ queue_url = aws_sqs_queue.events[name].url }, {}))
    }
    destinations = merge(var.destinations, local.lake_destinations)

    pool      = var.pool
    s3        = merge(local.secrets.aws_credentials, local.endpoint, { region = local.region })
    sqs       = local.endpoint
    sts       = local.endpoint
    warehouse = local.secrets.warehouse
    metadata  = local.secrets.metadata
    airflow   = merge(local.secrets.airflow_keys, { image = var.images.airflow, admin = local.secrets.admin })
    scheduler = merge(local.pod_identity, { serviceAccount = local.irsa.airflow })
    triggerer = local.pod_identity
    loader = {
      image                 = var.images.loader
      serviceAccount        = local.irsa.loader
      sourceServiceAccounts = { for role, account in local.own_accounts : account => local.irsa[role] }
    }
  }
}

resource "helm_release" "this" {
  name             = var.name
  namespace        = var.namespace
  create_namespace = true
  chart            = local.chart
  # The provider does not notice by itself that a local chart's files have changed.
  description = "Chart ${local.chart_digest}"
  values      = concat(var.helm_values, [yamlencode(local.values)])
  timeout     = var.helm_timeout_seconds
  max_history = 10

  depends_on = [
    aws_iam_role_policy.this, aws_iam_role_policy_attachment.lake, time_sleep.pod_identity,
    aws_s3_bucket.landing, aws_s3_bucket.lake, aws_glue_catalog_database.lake,
  ]
}
