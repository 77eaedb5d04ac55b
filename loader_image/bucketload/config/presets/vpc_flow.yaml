# VPC flow logs, as text or Parquet.
format: csv
csv: {delimiter: " ", quote: "", header: true, skip_rows: 0, skip_footer: 0}
null_values: "-"
duplicates: skip
new_columns: always_add # The fields can be chosen.
infer_types: false
columns:
  version: integer
  account_id: text # It may start with a zero, or be "unknown".
  srcaddr: inet
  dstaddr: inet
  srcport: integer
  dstport: integer
  protocol: integer
  packets: bigint
  bytes: bigint
  start: {type: timestamptz, format: epoch_seconds}
  end: {type: timestamptz, format: epoch_seconds}
