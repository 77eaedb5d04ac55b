# What the local example does not reach. The providers are mocks, so this needs no account and no cluster.

mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "123456789012" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_region" {
    defaults = { region = "us-east-1" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/mock" }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::123456789012:policy/mock" }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:us-east-1:123456789012:mock", url = "https://queue.invalid/mock" }
  }
}

mock_provider "helm" {}

mock_provider "time" {}

variables {
  images = { airflow = "airflow:1", loader = "loader:1" }
}

run "a_new_bucket_without_roles" {
  command = plan

  variables {
    identity = { type = "none" }
    sources  = { everything = { path = "s3://landing", after_load = { delete = true } } }
    bucket = {
      name                   = "landing"
      keep_old_versions_days = 30
      extra_policy_json      = "{\"Statement\": [{\"Sid\": \"Sender\"}]}"
    }
  }

  assert {
    condition     = jsondecode(aws_s3_bucket_policy.landing[0].policy).Statement[*].Sid == ["TlsOnly", "Sender"]
    error_message = "The bucket's policy must insist on TLS and have the extra statements."
  }

  assert {
    condition     = aws_s3_bucket_lifecycle_configuration.landing[0].rule[0].noncurrent_version_expiration[0].noncurrent_days == 30
    error_message = "Old versions must expire."
  }

  assert {
    condition     = aws_s3_bucket_lifecycle_configuration.landing[0].rule[0].expiration[0].expired_object_delete_marker
    error_message = "A deleted file's marker must go with its last version."
  }

  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.object_created["everything"].event_pattern).detail == { bucket = { name = ["landing"] } }
    error_message = "A source that is the whole bucket must match every key."
  }

  assert {
    condition     = length(aws_iam_role.this) == 0
    error_message = "No role must be made."
  }

  assert {
    condition     = !strcontains(helm_release.this.values[0], "endpoint")
    error_message = "Without aws_endpoint, helm_values must be free to set each endpoint."
  }
}

run "an_existing_bucket_with_pod_identity" {
  command = plan

  variables {
    name     = "acme"
    identity = { type = "pod_identity", cluster_name = "main" }
    bucket   = { name = "landing", create = false, kms_key_arn = "arn:aws:kms:us-east-1:123456789012:key/1" }
    sources = {
      odd     = { path = "s3://landing/a b/$what?", columns = { zip = "text", day = { type = "date" } } }
      quiet   = { path = "s3://landing/quiet/", queue_url = null, on_overwrite = "keep_both" }
      whole   = { path = "s3://other", queue_url = "https://sqs.eu-west-1.amazonaws.com/123456789012/own" }
      partner = { path = "s3://theirs/out/", role_arn = "arn:aws:iam::210987654321:role/reader" }
    }
  }

  assert {
    condition     = length(aws_s3_bucket.landing) + length(aws_s3_bucket_notification.landing) + length(aws_s3_bucket_policy.landing) == 0
    error_message = "An existing bucket must be left alone."
  }

  assert {
    condition     = keys(aws_sqs_queue.events) == ["odd"]
    error_message = "Only a source in the bucket that says nothing of queues gets one."
  }

  assert {
    condition = (
      jsondecode(aws_cloudwatch_event_rule.object_created["odd"].event_pattern).detail.object.key[*].prefix
      == ["a b/$what?/", "a+b/%24what%3F/"]
    )
    error_message = "The rule must match both spellings of the prefix."
  }

  assert {
    condition = [
      for it in jsondecode(output.policies.airflow).Statement :
      join(" ", flatten([it.Action, it.Resource, try(it.Condition.StringLike["s3:prefix"], [])]))
      ] == [
      "s3:ListBucket arn:aws:s3:::landing a b/$${$}what$${?}/* quiet/*",
      "s3:ListBucketVersions arn:aws:s3:::landing quiet/*",
      "sqs:ReceiveMessage sqs:DeleteMessage arn:aws:sqs:us-east-1:123456789012:acme-odd",
      "s3:ListBucket arn:aws:s3:::other *",
      "sqs:ReceiveMessage sqs:DeleteMessage arn:aws:sqs:eu-west-1:123456789012:own",
      "sts:AssumeRole arn:aws:iam::210987654321:role/reader",
      "sts:TagSession arn:aws:iam::210987654321:role/reader",
    ]
    error_message = "Airflow's policy is ${output.policies.airflow}"
  }

  assert {
    condition = [for it in jsondecode(output.policies.loader).Statement : join(" ", concat(it.Action, it.Resource))] == [
      "s3:GetObject arn:aws:s3:::landing/a b/$${$}what$${?}/* arn:aws:s3:::landing/quiet/*",
      "s3:ListBucket arn:aws:s3:::landing",
      "s3:GetObjectVersion arn:aws:s3:::landing/quiet/*",
      "kms:Decrypt arn:aws:kms:us-east-1:123456789012:key/1",
      "s3:GetObject arn:aws:s3:::other/*",
      "s3:ListBucket arn:aws:s3:::other",
      "sts:AssumeRole arn:aws:iam::210987654321:role/reader",
      "sts:TagSession arn:aws:iam::210987654321:role/reader",
    ]
    error_message = "The loader's policy is ${output.policies.loader}"
  }

  assert {
    condition = alltrue([
      for role, account in { airflow = "acme-bucketload-scheduler", loader = "acme-bucketload-loader" } :
      aws_eks_pod_identity_association.this[role].service_account == account
      && strcontains(aws_iam_role.this[role].assume_role_policy, account)
    ])
    error_message = "Each role must be for its own service account."
  }

  assert {
    condition     = length(aws_iam_policy.more) == 0
    error_message = "A few sources must need no policy but the inline one."
  }

  assert {
    condition = alltrue([
      for role, association in aws_eks_pod_identity_association.this :
      time_sleep.pod_identity[role].triggers.association == association.association_id
      && alltrue([
        for component in ["scheduler", "triggerer"] :
        yamldecode(helm_release.this.values[0])[component].podAnnotations["bucketload/${role}-association"] == association.association_id
      ])
    ])
    error_message = "A new association must start a wait, and then replace the pods that use it."
  }
}

run "five_hundred_sources" {
  command = plan

  variables {
    identity = { type = "pod_identity", cluster_name = "main" }
    bucket   = { name = "landing", create = false }
    sources  = { for n in range(500) : "source_${n}" => { path = "s3://landing/${n}/", queue_url = null } }
  }

  assert {
    condition = alltrue([
      for role in ["airflow", "loader"] : 500 == length(regexall("[0-9]+/\\*", join("", concat(
        [aws_iam_role_policy.this[role].policy],
        [for name, it in aws_iam_role_policy_attachment.more : aws_iam_policy.more[name].policy if it.role == "bucketload-${role}"],
      ))))
    ])
    error_message = "Each role's policies must have every source once."
  }
}

run "a_path_that_iam_cannot_spell" {
  command = plan

  variables {
    identity = { type = "pod_identity", cluster_name = "main" }
    bucket   = { name = "landing", create = false }
    sources  = { orders = { path = "s3://landing/注文/", queue_url = null } }
  }

  expect_failures = [aws_iam_role_policy.this]
}

run "sources_that_do_not_fit" {
  command = plan

  variables {
    identity = { type = "pod_identity", cluster_name = "main", managed_policies = 0 }
    bucket   = { name = "landing", create = false }
    sources  = { for n in range(20) : "source_${n}" => { path = format("s3://landing/%0600d/", n), queue_url = null } }
  }

  expect_failures = [aws_iam_role_policy.this]
}

run "a_lake" {
  command = plan

  variables {
    identity     = { type = "pod_identity", cluster_name = "main" }
    bucket       = { name = "landing", create = false }
    lake         = { bucket = "tables", kms_key_arn = "arn:aws:kms:us-east-1:123456789012:key/lake" }
    destinations = { partner = { existingSecret = "partner" } }
    sources = {
      orders  = { path = "s3://landing/orders/", destination = "lake", queue_url = null }
      visits  = { path = "s3://landing/visits/", destination = "lake", table = "web.visits", queue_url = null }
      shared  = { path = "s3://landing/shared/", destination = "partner", table = "theirs.shared", queue_url = null }
      regular = { path = "s3://landing/regular/", table = "local.regular", queue_url = null }
    }
  }

  assert {
    condition     = keys(aws_glue_catalog_database.lake) == ["raw", "web"]
    error_message = "Only the schemas of the lake's own sources must get a database."
  }

  assert {
    condition = [for arn in jsondecode(aws_iam_policy.lake["loader"].policy).Statement[0].Resource : split(":", arn)[5]] == [
      "catalog", "database/raw", "table/raw/*", "database/web", "table/web/*"
    ]
    error_message = "The loader must reach only those databases."
  }

  assert {
    condition     = strcontains(aws_iam_policy.lake["airflow"].policy, "key/lake") && !strcontains(aws_iam_policy.lake["airflow"].policy, "Delete")
    error_message = "Airflow must be able to use the key, and must not be able to delete."
  }

  assert {
    condition     = jsondecode(aws_s3_bucket_policy.lake[0].policy).Statement[*].Sid == ["TlsOnly"]
    error_message = "The lake's bucket must insist on TLS."
  }

  assert {
    condition     = keys(local.values.destinations) == ["lake", "partner"]
    error_message = "The chart must get both destinations."
  }
}

run "service_accounts_with_irsa" {
  command = plan

  variables {
    identity = { type = "irsa", oidc_provider_arn = "arn:aws:iam::123456789012:oidc-provider/cluster.invalid" }
    bucket   = { name = "landing", create = false }
    lake     = { bucket = "tables", create_bucket = false }
    sources = {
      orders   = { path = "s3://landing/orders/", queue_url = null }
      invoices = { path = "s3://finance/", destination = "lake", table = "finance.invoices", pod = { service_account = "finance" } }
      visits   = { path = "s3://web/", destination = "lake", table = "web.visits", pod = { service_account = "web" } }
      salaries = { path = "s3://people/", pod = { service_account = "people" } }
    }
  }

  assert {
    condition = alltrue([
      for account in ["finance", "people", "web"] :
      strcontains(aws_iam_role.this["loader-${account}"].assume_role_policy, "\"system:serviceaccount:bucketload:${account}\"")
      && local.values.loader.sourceServiceAccounts[account].annotations["eks.amazonaws.com/role-arn"] == aws_iam_role.this["loader-${account}"].arn
      && strcontains(aws_iam_role_policy.this["loader-${account}"].policy, ":::${account}/*")
    ])
    error_message = "Each account must name a role that trusts it, and that reads its files."
  }

  assert {
    condition     = keys(aws_iam_role_policy_attachment.lake) == ["airflow", "loader-finance", "loader-web"]
    error_message = "Only the roles of the lake's sources must reach it."
  }

  assert {
    condition     = strcontains(aws_iam_policy.lake["loader-web"].policy, "database/web") && !strcontains(aws_iam_policy.lake["loader-web"].policy, "finance")
    error_message = "A role must reach only its own sources' databases."
  }
}

run "every_source_under_its_own_account_with_pod_identity" {
  command = plan

  variables {
    identity = { type = "pod_identity", cluster_name = "main" }
    bucket   = { name = "landing", create = false }
    sources  = { invoices = { path = "s3://finance/", pod = { service_account = format("finance-%060d", 1) } } }
  }

  assert {
    condition     = aws_eks_pod_identity_association.this[format("loader-finance-%060d", 1)].service_account == format("finance-%060d", 1)
    error_message = "The account must be associated with its role."
  }

  assert {
    condition     = alltrue([for role in aws_iam_role.this : length(role.name) <= 64]) && !contains(keys(aws_iam_role_policy.this), "loader")
    error_message = "IAM would refuse a long name, or an empty policy."
  }

  assert {
    condition     = keys(local.values.scheduler.podAnnotations) == ["bucketload/airflow-association", "bucketload/loader-association"]
    error_message = "A new account must not restart Airflow."
  }
}

run "an_account_of_the_charts_own" {
  command = plan

  variables {
    identity = { type = "pod_identity", cluster_name = "main" }
    bucket   = { name = "landing", create = false }
    sources  = { invoices = { path = "s3://finance/", pod = { service_account = "bucketload-scheduler" } } }
  }

  expect_failures = [aws_iam_role.this]
}

run "warnings_of_files_that_stay_or_that_others_can_read" {
  command = plan

  variables {
    identity = { type = "none" }
    bucket   = { name = "landing" }
    sources = {
      everything = { path = "s3://landing/", queue_url = null }
      invoices   = { path = "s3://landing/invoices/", queue_url = null, after_load = { delete = true }, pod = { service_account = "finance" } }
    }
  }

  expect_failures = [check.removed_files_expire, check.own_accounts_keep_files_apart]
}

run "snowflake" {
  command = plan

  variables {
    identity     = { type = "none" }
    bucket       = { name = "landing" }
    destinations = { snow = { type = "snowflake", connection = { account = "acme", database = "landing" }, privateKeySecret = "key" } }
    sources      = { orders = { path = "s3://landing/orders/", destination = "snow", queue_url = null } }
  }

  assert {
    condition     = local.values.destinations.snow.privateKeySecret == "key"
    error_message = "The chart must get the name of the key's Secret."
  }
}

run "no_private_key_in_the_state" {
  command = plan

  variables {
    identity     = { type = "none" }
    bucket       = { name = "landing" }
    destinations = { snow = { type = "snowflake", connection = { account = "acme", database = "landing", private_key = "PEM" } } }
    sources      = { orders = { path = "s3://landing/orders/", destination = "snow", queue_url = null } }
  }

  expect_failures = [var.destinations]
}
