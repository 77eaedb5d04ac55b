# An Application Load Balancer's access logs.
exclude: ["ELB*LogTestFile", "conn_log[._]*", "health_check_log[._]*"]
format: csv
csv:
  delimiter: " "
  escape: \
  skip_rows: 0
  skip_footer: 0
  names_may_vary: true # AWS adds fields at the end.
  names: [
    type, time, elb, client_port, target_port, request_processing_time, target_processing_time,
    response_processing_time, elb_status_code, target_status_code, received_bytes, sent_bytes, request, user_agent,
    ssl_cipher, ssl_protocol, target_group_arn, trace_id, domain_name, chosen_cert_arn, matched_rule_priority,
    request_creation_time, actions_executed, redirect_url, error_reason, target_port_list, target_status_code_list,
    classification, classification_reason, conn_trace_id, transformed_host, transformed_uri, request_transform_status,
  ]
null_values: "-"
duplicates: skip
infer_types: false
columns:
  time: {type: timestamptz, required: true}
  request_processing_time: numeric
  target_processing_time: numeric
  response_processing_time: numeric
  elb_status_code: integer
  target_status_code: integer
  received_bytes: bigint
  sent_bytes: bigint
  matched_rule_priority: integer
  request_creation_time: timestamptz
