# AWS CloudTrail's log files.
exclude: ["*_CloudTrail-{Digest,Insight,Aggregated}_*", "**/CloudTrail-{Digest,Insight,Aggregated}/**"]
json: {records: Records}
duplicates: skip
new_columns: always_add # Many fields are optional.
infer_types: false # An apiVersion may look like a date.
columns:
  event_time: {type: timestamptz, required: true}
  event_version: text # 1.10 is not 1.1.
  source_ip_address: text # It may be a service's name.
  read_only: boolean
  management_event: boolean
  user_identity: jsonb
  request_parameters: jsonb
  response_elements: jsonb
  additional_event_data: jsonb
  resources: jsonb
