variable "moto_endpoint" {
  description = "moto's URL, at an address that both this machine and the pods can reach."
  type        = string
}

variable "kubeconfig" {
  description = "The path of the test cluster's kubeconfig."
  type        = string
}

provider "aws" {
  region     = "us-east-1"
  access_key = "sandbox"
  secret_key = "sandbox"

  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  # With an account ID, the provider would ask for a bucket's tags at a host named after the account.
  skip_requesting_account_id = true

  endpoints {
    events    = var.moto_endpoint
    glue      = var.moto_endpoint
    iam       = var.moto_endpoint
    s3        = var.moto_endpoint
    s3control = var.moto_endpoint
    sqs       = var.moto_endpoint
    sts       = var.moto_endpoint
  }
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}
