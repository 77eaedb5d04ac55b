# S3 Inventory, as CSV, ORC or Parquet. The table is the newest report.
delivery: manifest
manifest: {name: manifest.json, files: files.key, columns: fileSchema}
mode: snapshot
snapshot: {order: name}
csv: {delimiter: ",", quote: '"', null_values: [""], url_encoded: key, skip_rows: 0, skip_footer: 0}
timezone: UTC
new_columns: always_add # The fields can be chosen.
infer_types: false
columns:
  bucket: {type: text, required: true}
  key: {type: text, required: true}
  size: bigint
  last_modified_date: timestamptz
  is_latest: boolean
  is_delete_marker: boolean
  is_multipart_uploaded: boolean
