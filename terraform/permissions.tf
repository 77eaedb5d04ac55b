# What each role may do. The actions are in policies/, where a test compares them with the calls that the code makes.
# A template is filled in once per bucket, and a statement that is left with no resource is dropped.

locals {
  grants = {
    for name, source in local.sources : name => merge(source, {
      # IAM would read a path's ? as a wildcard, and its $ as the start of a variable.
      pattern = "${replace(source.prefix, "/[?$]/", format("%s{$0}", "$$"))}*"
      # A glob's last step, with a * for whatever IAM would not match in the same way.
      manifest_names = [
        for glob in source.manifests : trimprefix(replace(basename(glob), "/(\\{[^}]*\\}|\\[[^]]*\\]|[^ -~]|[?$*])+/", "*"), "*")
      ]
      # Spelled out, not read from the queue, so that the first plan shows the whole policy.
      queue_arn = (
        can(local.queue_names[name])
        ? "arn:${local.partition}:sqs:${local.region}:${local.account}:${local.queue_names[name]}"
        : try(join(":", concat(["arn", local.partition, "sqs"], regex(local.queue_url_pattern, source.own_queue_url))), null)
      )
    })
  }

  kms_keys      = compact(concat([var.bucket.kms_key_arn], var.other_kms_key_arns))
  has_manifests = anytrue([for source in local.sources : length(source.manifests) > 0 && source.role_arn == null])

  # IAM's limits, in characters: for a role's inline policies together, and for each of its managed ones.
  inline_room  = 10240
  managed_room = 6144

  # At 160 characters a source. The policies' real length cannot decide this, because a plan must know how many
  # resources there are, and may not yet know the ARN of a key, a role or a queue.
  managed_policy_count = coalesce(
    var.identity.managed_policies,
    min(var.lake == null ? 10 : 9, max(0, ceil((160 * length(var.sources) - local.inline_room) / local.managed_room))),
  )
  room_per_source = (local.inline_room + local.managed_policy_count * local.managed_room) / length(var.sources)

  # The names of the sources that each policy serves: "inline", then "1", "2" and so on.
  policy_sources = {
    for index, name in keys(var.sources) : (
      index * local.room_per_source < local.inline_room
      ? "inline"
      : 1 + floor((index * local.room_per_source - local.inline_room) / local.managed_room)
    ) => name...
  }

  # By policy, then by bucket. "whole" is for the output.
  buckets = {
    for part, names in merge(local.policy_sources, { whole = keys(var.sources) }) : part => [
      for bucket, sources in { for name in names : local.grants[name].bucket => local.grants[name]... } : {
        arn                = "arn:${local.partition}:s3:::${bucket}"
        prefixes           = distinct([for source in sources : source.pattern if source.role_arn == null])
        versioned_prefixes = distinct([for source in sources : source.pattern if source.role_arn == null && source.uses_versions])
        manifests = distinct(flatten([
          for source in sources : formatlist("%s%s", source.pattern, source.manifest_names) if source.role_arn == null
        ]))
        queues             = compact(sources[*].queue_arn)
        roles              = distinct(compact(sources[*].role_arn))
      }
    ]
  }

  scopes = {
    for part, buckets in local.buckets : part => [
      for bucket in buckets : {
        bucket             = length(bucket.prefixes) > 0 ? [bucket.arn] : []
        prefixes           = bucket.prefixes
        objects            = formatlist("%s/%s", bucket.arn, bucket.prefixes)
        versioned_bucket   = length(bucket.versioned_prefixes) > 0 ? [bucket.arn] : []
        versioned_prefixes = bucket.versioned_prefixes
        versioned_objects  = formatlist("%s/%s", bucket.arn, bucket.versioned_prefixes)
        keys               = contains(["inline", "whole"], part) ? local.kms_keys : []
        manifests          = formatlist("%s/%s", bucket.arn, bucket.manifests)
        manifest_keys      = contains(["inline", "whole"], part) && local.has_manifests ? local.kms_keys : []
        queues             = bucket.queues
        roles              = bucket.roles
        # Pod Identity's session tags follow into each role that is assumed next.
        tagged_roles = var.identity.type == "pod_identity" ? bucket.roles : []
      }
    ]
  }

  statements = {
    for role in ["airflow", "loader"] : role => {
      for part, scopes in local.scopes : part => flatten([
        for scope in scopes : jsondecode(templatefile(
          "${path.module}/policies/${role}.json.tftpl", { for name, items in scope : name => jsonencode(items) }
        ))
      ])
    }
  }

  policies = {
    for role, parts in local.statements : role => {
      for part, statements in parts : part => jsonencode({
        Version = "2012-10-17"
        # Compared as text, because distinct() needs its items to have one type.
        Statement = [
          for text in distinct([for statement in statements : jsonencode(statement) if length(statement.Resource) > 0]) :
          jsondecode(text)
        ]
      })
    }
  }

  oversized_policies = {
    for role, policies in local.policies : role => [
      for part, room in { for part in keys(local.policy_sources) : part => part == "inline" ? local.inline_room : local.managed_room } :
      "policy ${part} has ${length(policies[part])} characters, of ${room} allowed" if length(policies[part]) > room
    ]
  }

  # A \u escape is no way out, as the provider decodes it. A wildcard would also match other folders.
  unspellable_sources = [
    for name, source in local.sources : name if source.role_arn == null && can(regex("[^\\x00-\\xFF]", source.prefix))
  ]
}
