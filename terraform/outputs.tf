output "bucket_arn" {
  description = "The landing bucket, for its senders' policies."
  value       = local.bucket_arn
}

output "queues" {
  description = "By source: the `url` and `arn` of its queue, and the `dead_letter_url` and `dead_letter_arn`."
  value = {
    for name, queue in aws_sqs_queue.events : name => {
      url             = queue.url
      arn             = queue.arn
      dead_letter_url = aws_sqs_queue.dead_letters[name].url
      dead_letter_arn = aws_sqs_queue.dead_letters[name].arn
    }
  }
}

output "role_arns" {
  description = "The roles `airflow`, `loader`, and `loader-ACCOUNT` for each `pod.service_account`. A source's `role_arn` must trust Airflow's and that of its pods."
  value       = { for name, role in aws_iam_role.this : name => role.arn }
}

output "policies" {
  description = "The IAM policy of each of those roles that has a source, as JSON, to attach yourself when `identity.type` is `none`. Each is whole, however long."
  value       = { for role, policies in local.policies : role => policies.whole }
}

output "lake_policies" {
  description = "The same for `lake`, for each role that has a source in it."
  value       = local.lake_policies
}

output "service_accounts" {
  description = "The service account of each role."
  value       = local.service_accounts
}

output "port_forward_command" {
  description = "Serves the Airflow UI at `http://localhost:8080`."
  value       = "kubectl --namespace ${helm_release.this.namespace} port-forward service/${local.chart_prefix}-api-server 8080"
}

output "admin_password_command" {
  description = "Prints the first user's password."
  value = format(
    "kubectl --namespace %s get secret %s --template '{{.data.password | base64decode}}'",
    helm_release.this.namespace, coalesce(var.secrets.admin, "${local.chart_prefix}-admin"),
  )
}
