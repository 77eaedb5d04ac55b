# CloudFront's standard logs.
format: csv
csv: {delimiter: tab, quote: "", comment: "#", skip_rows: 0, skip_footer: 0}
null_values: "-"
duplicates: skip
new_columns: always_add # The fields can be chosen.
infer_types: false
columns:
  date: date
  time: time
  c_ip: inet
  c_port: integer
  sc_status: integer
  sc_bytes: bigint
  cs_bytes: bigint
  time_taken: numeric
  time_to_first_byte: numeric
  sc_content_len: bigint
  sc_range_start: numeric # These are whatever a client asked for.
  sc_range_end: numeric
