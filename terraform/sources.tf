# What the other files need to know about each source. It uses no provider, so it can be tested without one.

locals {
  source_keys       = keys(jsondecode(file("${path.module}/../docs/reference/source.schema.json")).properties)
  queue_url_pattern = "^https://sqs\\.([a-z0-9-]+)\\.[^/]+/([0-9]{12})/([\\w.-]+)$"

  folder_pattern = "^s3://(?P<bucket>[^/]+)/(?P<prefix>.*)$"

  sources = {
    for name, source in var.sources : name => {
      bucket = split("/", source.path)[2]
      # Empty or ending in a slash, as the loader has it: orders/ must not take in orders_old/.
      prefix = regex(local.folder_pattern, "${trimsuffix(source.path, "/")}/").prefix
      # One folder, or none.
      archives        = try([regex(local.folder_pattern, "${trimsuffix(source.after_load.move_to, "/")}/")], [])
      removes_files   = try(source.after_load.delete == true, false) || try(source.after_load.move_to != null, false)
      service_account = try(source.pod.service_account, null)
      role_arn        = try(source.role_arn, null)
      own_queue_url   = try(source.queue_url, null)
      wants_queue     = !contains(keys(source), "queue_url")
      uses_versions   = try(source.on_overwrite, null) == "keep_both"
      manifests = flatten([try(
        source.manifest.name,
        yamldecode(file("${path.module}/../loader_image/bucketload/config/presets/${source.preset}.yaml")).manifest.name,
        [],
      )])
    }
  }

  # Each role's sources. Airflow lists them all, and a source's files are read by just one of the other roles.
  loader_role_of = { for name, source in local.sources : name => join("-", compact(["loader", source.service_account])) }
  role_sources   = merge({ airflow = keys(var.sources) }, { for name, role in local.loader_role_of : role => name... })

  # By role, the service accounts that sources name.
  own_accounts = {
    for account in distinct(compact([for source in local.sources : source.service_account])) : "loader-${account}" => account
  }

  queue_names = {
    for name, source in local.sources : name => "${var.name}-${name}"
    if source.wants_queue && source.bucket == var.bucket.name
  }
}
