# An Iceberg destination: its bucket, its Glue databases, and each role's access to them.

locals {
  lakes    = var.lake[*]
  lake_arn = try("arn:${local.partition}:s3:::${var.lake.bucket}", null)
  glue_arn = "arn:${local.partition}:glue:${local.region}:${local.account}"

  # As the loader has it, a table without a schema is in `raw`.
  lake_database_of = {
    for name, source in var.sources : name => try(regex("^(.+)\\.", source.table)[0], "raw")
    if var.lake != null && try(source.destination == var.lake.name, false)
  }
  lake_databases = toset(values(local.lake_database_of))
  role_databases = {
    for role, names in local.role_sources : role => toset(compact([for name in names : lookup(local.lake_database_of, name, "")]))
  }

  lake_destinations = {
    for lake in local.lakes : lake.name => {
      type        = "iceberg"
      maintenance = lake.maintenance
      side_path   = "s3://${lake.bucket}/_bucketload/"
      catalog = merge(
        { type = "glue", warehouse = "s3://${lake.bucket}/" },
        var.aws_endpoint == "" ? {} : { "glue.endpoint" = var.aws_endpoint },
      )
    }
  }

  lake_policies = {
    for role, databases in local.role_databases : role => jsonencode({
      Version = "2012-10-17"
      Statement = [
        for statement in jsondecode(templatefile("${path.module}/policies/lake-${role == "airflow" ? "airflow" : "loader"}.json.tftpl", {
          bucket  = jsonencode([local.lake_arn])
          objects = jsonencode(["${local.lake_arn}/*"])
          keys    = jsonencode(compact([var.lake.kms_key_arn]))
          tables = jsonencode(concat(["${local.glue_arn}:catalog"], flatten([
            for name in databases : ["${local.glue_arn}:database/${name}", "${local.glue_arn}:table/${name}/*"]
          ])))
        })) : statement if length(statement.Resource) > 0
      ]
    }) if length(databases) > 0
  }
}

# It keeps no versions. Iceberg overwrites nothing, and a file that a sweep deletes should be gone.
resource "aws_s3_bucket" "lake" {
  count = try(var.lake.create_bucket, false) ? 1 : 0

  bucket        = var.lake.bucket
  force_destroy = false
  tags          = var.tags
}

resource "aws_s3_bucket_server_side_encryption_configuration" "lake" {
  count = length(aws_s3_bucket.lake)

  bucket = aws_s3_bucket.lake[0].id
  rule {
    bucket_key_enabled = var.lake.kms_key_arn != null
    apply_server_side_encryption_by_default {
      sse_algorithm     = var.lake.kms_key_arn == null ? "AES256" : "aws:kms"
      kms_master_key_id = var.lake.kms_key_arn
    }
  }
}

resource "aws_s3_bucket_public_access_block" "lake" {
  count = length(aws_s3_bucket.lake)

  bucket                  = aws_s3_bucket.lake[0].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "lake" {
  count = startswith(var.aws_endpoint, "http://") ? 0 : length(aws_s3_bucket.lake)

  bucket = aws_s3_bucket_public_access_block.lake[0].bucket
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [merge(local.tls_only, { Resource = [local.lake_arn, "${local.lake_arn}/*"] })]
  })
}

resource "aws_glue_catalog_database" "lake" {
  for_each = try(var.lake.create_databases, false) ? local.lake_databases : toset([])

  catalog_id   = local.account
  name         = each.key
  location_uri = "s3://${var.lake.bucket}/${each.key}"
  tags         = var.tags
}

resource "aws_iam_policy" "lake" {
  for_each = setintersection(keys(local.roles), keys(local.lake_policies))

  name   = "${local.role_names[each.key]}-lake"
  policy = local.lake_policies[each.key]
  tags   = var.tags
}

resource "aws_iam_role_policy_attachment" "lake" {
  for_each = aws_iam_policy.lake

  role       = aws_iam_role.this[each.key].name
  policy_arn = each.value.arn
}
