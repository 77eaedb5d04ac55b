# What each role may do. The actions are in policies/, where a test compares them with the calls that the code makes.
# A template is filled in once per bucket, and a statement that is left with no resource is dropped.

locals {
  s3_arn = "arn:${local.partition}:s3:::"

  # IAM would read a path's ? as a wildcard, and its $ as the start of a variable.
  special = "/[?$]/"
  escaped = format("%s{$0}", "$$")

  grants = {
    for name, source in local.sources : name => merge(source, {
      pattern          = "${replace(source.prefix, local.special, local.escaped)}*"
      archive_buckets  = [for it in source.archives : "${local.s3_arn}${it.bucket}"]
      archived_objects = [for it in source.archives : "${local.s3_arn}${it.bucket}/${replace(it.prefix, local.special, local.escaped)}*"]
      archive_keys = flatten([
        for it in source.archives : it.bucket == var.bucket.name ? compact([var.bucket.kms_key_arn]) : var.other_kms_key_arns
      ])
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

  # At 160 characters a source, and twice that for a loader that removes its files. The policies' real length cannot
  # decide this, because a plan must know how many resources there are, and may not yet know the ARN of a key, a role
  # or a queue.
  expected_length = {
    for role, names in local.role_sources : role => sum([
      for name in names : role != "airflow" && contains(keys(var.sources[name]), "after_load") ? 320 : 160
    ])
  }
  managed_policy_count = {
    for role, characters in local.expected_length : role => coalesce(
      var.identity.managed_policies,
      min(var.lake == null ? 10 : 9, max(0, ceil((characters - local.inline_room) / local.managed_room))),
    )
  }
  room_per_source = {
    for role, names in local.role_sources :
    role => (local.inline_room + local.managed_policy_count[role] * local.managed_room) / length(names)
  }

  # By role, the names of the sources that each policy serves: "inline", then "1", "2" and so on.
  policy_sources = {
    for role, names in local.role_sources : role => {
      for index, name in names : (
        index * local.room_per_source[role] < local.inline_room
        ? "inline"
        : 1 + floor((index * local.room_per_source[role] - local.inline_room) / local.managed_room)
      ) => name...
    }
  }

  # By role, then by policy, then by bucket. "whole" is for the output.
  buckets = {
    for role, parts in local.policy_sources : role => {
      for part, names in merge(parts, { whole = local.role_sources[role] }) : part => [
        for bucket, sources in { for name in names : local.grants[name].bucket => local.grants[name]... } : {
          arn = "${local.s3_arn}${bucket}"
          # The role that a source assumes does everything in S3.
          sources = [for source in sources : source if source.role_arn == null]
          queues  = compact(sources[*].queue_arn)
          roles   = distinct(compact(sources[*].role_arn))
        }
      ]
    }
  }

  scopes = {
    for role, parts in local.buckets : role => {
      for part, buckets in parts : part => [
        for bucket in buckets : {
          bucket             = [for it in bucket.sources : bucket.arn]
          prefixes           = [for it in bucket.sources : it.pattern]
          objects            = [for it in bucket.sources : "${bucket.arn}/${it.pattern}"]
          versioned_bucket   = [for it in bucket.sources : bucket.arn if it.uses_versions]
          versioned_prefixes = [for it in bucket.sources : it.pattern if it.uses_versions]
          versioned_objects  = [for it in bucket.sources : "${bucket.arn}/${it.pattern}" if it.uses_versions]
          keys               = contains(["inline", "whole"], part) ? local.kms_keys : []
          manifests          = flatten([for it in bucket.sources : formatlist("%s/%s%s", bucket.arn, it.pattern, it.manifest_names)])
          manifest_keys      = contains(["inline", "whole"], part) && local.has_manifests ? local.kms_keys : []
          removed_objects    = [for it in bucket.sources : "${bucket.arn}/${it.pattern}" if it.removes_files]
          removed_versions   = [for it in bucket.sources : "${bucket.arn}/${it.pattern}" if it.removes_files && it.uses_versions]
          archive_buckets    = flatten(bucket.sources[*].archive_buckets)
          archived_objects   = flatten(bucket.sources[*].archived_objects)
          archive_keys       = flatten(bucket.sources[*].archive_keys)
          queues             = bucket.queues
          roles              = bucket.roles
          # Pod Identity's session tags follow into each role that is assumed next.
          tagged_roles = var.identity.type == "pod_identity" ? bucket.roles : []
        }
      ]
    }
  }

  statements = {
    for role, parts in local.scopes : role => {
      for part, scopes in parts : part => flatten([
        for scope in scopes : jsondecode(templatefile(
          "${path.module}/policies/${role == "airflow" ? "airflow" : "loader"}.json.tftpl",
          # Each item once. distinct() would take seconds over hundreds of them.
          { for name, items in scope : name => jsonencode(keys({ for item in items : item => true... })) },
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
      for part, room in { for part in keys(local.policy_sources[role]) : part => part == "inline" ? local.inline_room : local.managed_room } :
      "policy ${part} has ${length(policies[part])} characters, of ${room} allowed" if length(policies[part]) > room
    ]
  }

  # A \u escape is no way out, as the provider decodes it. A wildcard would also match other folders.
  unspellable_sources = [
    for name, source in local.sources : name
    if source.role_arn == null && can(regex("[^\\x00-\\xFF]", join("", concat([source.prefix], source.archives[*].prefix))))
  ]

  # A role reads all that is below its sources' paths and archives, whatever their globs say.
  folders_of = {
    for name, source in local.sources : name => [for it in concat([source], source.archives) : "${it.bucket}/${it.prefix}"]
  }
  exposed_sources = flatten([
    for name, source in local.sources : [
      for other, role in local.loader_role_of : "${name} (through ${other})"
      if role != local.loader_role_of[name] && local.sources[other].role_arn == null && anytrue([
        for pair in setproduct(local.folders_of[name], local.folders_of[other]) : startswith(pair[0], pair[1])
      ])
    ] if source.service_account != null
  ])
}
