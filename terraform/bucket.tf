# The landing bucket. Nothing here applies to an existing one.

locals {
  bucket_arn = "arn:${local.partition}:s3:::${var.bucket.name}"

  # With `keep_both`, the loader deletes the versions themselves.
  sources_that_leave_versions = [
    for name, source in local.sources : name if source.bucket == var.bucket.name && source.removes_files && !source.uses_versions
  ]

  tls_only = {
    Sid       = "TlsOnly"
    Effect    = "Deny"
    Principal = "*"
    Action    = "s3:*"
    Condition = { Bool = { "aws:SecureTransport" = "false" } }
  }
}

resource "aws_s3_bucket" "landing" {
  count = var.bucket.create ? 1 : 0

  bucket        = var.bucket.name
  force_destroy = false # S3 then refuses to delete it while it has any version of any object.
  tags          = var.tags
}

resource "aws_s3_bucket_versioning" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket = aws_s3_bucket.landing[0].id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_server_side_encryption_configuration" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket = aws_s3_bucket.landing[0].id
  rule {
    bucket_key_enabled = var.bucket.kms_key_arn != null
    apply_server_side_encryption_by_default {
      sse_algorithm     = var.bucket.kms_key_arn == null ? "AES256" : "aws:kms"
      kms_master_key_id = var.bucket.kms_key_arn
    }
  }
}

resource "aws_s3_bucket_public_access_block" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket                  = aws_s3_bucket.landing[0].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_ownership_controls" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket = aws_s3_bucket.landing[0].id
  rule {
    object_ownership = "BucketOwnerEnforced" # Otherwise a file from another account would be unreadable.
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket = aws_s3_bucket_versioning.landing[0].bucket
  rule {
    id     = "tidy"
    status = "Enabled"
    filter {}

    abort_incomplete_multipart_upload {
      days_after_initiation = var.bucket.unfinished_uploads_days
    }

    dynamic "noncurrent_version_expiration" {
      for_each = var.bucket.keep_old_versions_days[*]
      content {
        noncurrent_days = noncurrent_version_expiration.value
      }
    }

    # A deleted file leaves a marker, which would outlast its versions and slow every listing.
    dynamic "expiration" {
      for_each = var.bucket.keep_old_versions_days[*]
      content {
        expired_object_delete_marker = true
      }
    }
  }
}

resource "aws_s3_bucket_policy" "landing" {
  count = var.bucket.create && !startswith(var.aws_endpoint, "http://") ? 1 : 0

  # After the public access block, so that it can refuse a public statement among the extra ones.
  bucket = aws_s3_bucket_public_access_block.landing[0].bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = flatten([
      merge(local.tls_only, { Resource = [local.bucket_arn, "${local.bucket_arn}/*"] }),
      [for policy in var.bucket.extra_policy_json[*] : jsondecode(policy).Statement],
    ])
  })
}

# A bucket has one notification configuration, and this resource replaces all of it.
resource "aws_s3_bucket_notification" "landing" {
  count = length(aws_s3_bucket.landing)

  bucket      = aws_s3_bucket.landing[0].id
  eventbridge = true
}

check "removed_files_expire" {
  assert {
    condition     = !var.bucket.create || var.bucket.keep_old_versions_days != null || length(local.sources_that_leave_versions) == 0
    error_message = <<-EOT
      The bucket keeps for ever, as old versions, the files that `after_load` removes for: ${join(", ", local.sources_that_leave_versions)}.
      Set bucket.keep_old_versions_days.
    EOT
  }
}
