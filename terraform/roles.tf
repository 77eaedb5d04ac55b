# A role for Airflow, one for the loader, and one for each service account that sources name. Only its own service
# account can assume a role.

locals {
  # As the chart names its objects.
  chart_prefix     = strcontains(var.name, "bucketload") ? var.name : "${var.name}-bucketload"
  chart_accounts   = { airflow = "${local.chart_prefix}-scheduler", loader = "${local.chart_prefix}-loader" }
  service_accounts = merge(local.chart_accounts, local.own_accounts)

  roles       = var.identity.type == "none" ? {} : local.service_accounts
  oidc_issuer = try(split(":oidc-provider/", var.identity.oidc_provider_arn)[1], "")

  # IAM allows a role's name 64 characters.
  role_names = {
    for role, name in { for role in keys(local.roles) : role => "${var.name}-${role}" } :
    role => length(name) <= 64 ? name : "${substr(name, 0, 55)}-${substr(sha1(name), 0, 8)}"
  }

  # IAM refuses an empty policy, which the loader's would be if every source had an account of its own.
  roles_with_sources = setintersection(keys(local.roles), keys(local.role_sources))

  managed_policies = merge([
    for role in local.roles_with_sources : {
      for part in setsubtract(keys(local.policy_sources[role]), ["inline"]) : "${role}-${part}" => { role = role, part = part }
    }
  ]...)
}

resource "aws_iam_role" "this" {
  for_each = local.roles

  name                 = local.role_names[each.key]
  description          = "For the service account ${var.namespace}/${each.value}"
  permissions_boundary = var.identity.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = templatefile("${path.module}/policies/trust-${var.identity.type}.json.tftpl", {
    cluster         = var.identity.cluster_name
    oidc_provider   = var.identity.oidc_provider_arn
    oidc_issuer     = local.oidc_issuer
    namespace       = var.namespace
    service_account = each.value
  })

  lifecycle {
    precondition {
      condition     = !contains(keys(local.own_accounts), each.key) || !contains(values(local.chart_accounts), each.value)
      error_message = "A source's pod.service_account is ${each.value}, which is one of the chart's own. Choose another name."
    }
  }
}

resource "aws_iam_role_policy" "this" {
  for_each = local.roles_with_sources

  name   = "bucketload"
  role   = aws_iam_role.this[each.key].name
  policy = local.policies[each.key].inline

  # A source that moves to a new managed policy keeps its access here until that one is attached.
  depends_on = [aws_iam_role_policy_attachment.more]

  lifecycle {
    precondition {
      condition     = length(local.unspellable_sources) == 0
      error_message = <<-EOT
        An IAM policy cannot hold a character above U+00FF, and the path or archive of these sources has one: ${join(", ", local.unspellable_sources)}.
        End `path` at the folder above and put the rest in `include`, which lets the roles read all of that folder.
        For `after_load.move_to`, choose another folder.
      EOT
    }

    precondition {
      condition     = length(local.oversized_policies[each.key]) == 0
      error_message = <<-EOT
        The sources do not fit in the ${each.key} role's policies: ${join("; ", local.oversized_policies[each.key])}.
        Set identity.managed_policies above ${local.managed_policy_count[each.key]}. IAM attaches 10 to a role, unless you have that quota raised.
        Or shorten the sources' names and paths, or set `queue_url = null` where the schedule is enough.
      EOT
    }
  }
}

resource "aws_iam_policy" "more" {
  for_each = local.managed_policies

  name   = "${local.role_names[each.value.role]}-${each.value.part}"
  policy = local.policies[each.value.role][each.value.part]
  tags   = var.tags
}

resource "aws_iam_role_policy_attachment" "more" {
  for_each = local.managed_policies

  role       = aws_iam_role.this[each.value.role].name
  policy_arn = aws_iam_policy.more[each.key].arn
}

resource "aws_eks_pod_identity_association" "this" {
  for_each = var.identity.type == "pod_identity" ? local.roles : {}

  cluster_name    = var.identity.cluster_name
  namespace       = var.namespace
  service_account = each.value
  role_arn        = aws_iam_role.this[each.key].arn
  tags            = var.tags
}

# EKS takes seconds to act on an association, and has no way to ask whether it has. A pod that is created sooner
# never gets credentials.
resource "time_sleep" "pod_identity" {
  for_each = aws_eks_pod_identity_association.this

  create_duration = "30s"
  triggers        = { association = each.value.association_id }
}

# A warning, because sharing those files may be meant.
check "own_accounts_keep_files_apart" {
  assert {
    condition     = length(local.exposed_sources) == 0
    error_message = <<-EOT
      These sources have a service account of their own, but other pods can read their files: ${join(", ", local.exposed_sources)}.
      A role can read all that is below its sources' paths and archives. Give the sources separate folders, or one account.
    EOT
  }
}
