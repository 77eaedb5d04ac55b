# What the other files need to know about each source. It uses no provider, so it can be tested without one.

locals {
  source_keys       = keys(jsondecode(file("${path.module}/../docs/reference/source.schema.json")).properties)
  queue_url_pattern = "^https://sqs\\.([a-z0-9-]+)\\.[^/]+/([0-9]{12})/([\\w.-]+)$"

  sources = {
    for name, source in var.sources : name => {
      bucket = split("/", source.path)[2]
      # Empty or ending in a slash, as the loader has it: orders/ must not take in orders_old/.
      prefix        = regex("^s3://[^/]+/(.*)$", "${trimsuffix(source.path, "/")}/")[0]
      role_arn      = try(source.role_arn, null)
      own_queue_url = try(source.queue_url, null)
      wants_queue   = !contains(keys(source), "queue_url")
      uses_versions = try(source.on_overwrite, null) == "keep_both"
      manifests = flatten([try(
        source.manifest.name,
        yamldecode(file("${path.module}/../loader_image/bucketload/config/presets/${source.preset}.yaml")).manifest.name,
        [],
      )])
    }
  }

  queue_names = {
    for name, source in local.sources : name => "${var.name}-${name}"
    if source.wants_queue && source.bucket == var.bucket.name
  }
}
