# bucketload on the test cluster, with moto in place of AWS. tests/cluster/test_terraform.py applies this,
# once it has put moto's dummy keys in the Secret aws-credentials.

terraform {
  required_providers {
    aws  = { source = "hashicorp/aws" }
    helm = { source = "hashicorp/helm" }
  }
}

module "bucketload" {
  source = "../.."

  namespace = var.namespace
  bucket    = { name = "landing" }
  lake      = { bucket = "lake" }
  pool      = { slots = 2 }

  sources = {
    orders = {
      path     = "s3://landing/orders/"
      schedule = "0 0 29 2 *" # Leap days, so that what loads was loaded by its event.
      columns  = { zip = "text" }
    }
    visits = {
      path         = "s3://landing/visits/"
      destination  = "lake"
      partition_by = ["day(visited_at)"]
      schedule     = null
      queue_url    = null
    }
  }

  images = {
    airflow = "localhost/bucketload-airflow:dev"
    loader  = "localhost/bucketload-loader:dev"
  }

  # The roles are made, but only EKS could hand them to pods.
  identity = {
    type              = "irsa"
    oidc_provider_arn = "arn:aws:iam::123456789012:oidc-provider/cluster.invalid"
  }
  secrets      = { aws_credentials = "aws-credentials" }
  aws_endpoint = var.moto_endpoint
  helm_values  = var.helm_values
}

output "bucketload" {
  description = "The module's outputs."
  value       = module.bucketload
}
