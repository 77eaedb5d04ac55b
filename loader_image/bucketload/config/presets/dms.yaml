# AWS DMS: a full load, then changes. The source gives the `merge_key`.
exclude: ["**/awsdms_*/**"]
mode: merge
# A file of changes is named after its time. The full load has none, so any change wins over it.
path_pattern: ["**/*LOAD*", "**/{_change_file}.*"]
order_by: _change_file
delete_when: {op: D}
csv: {delimiter: ",", quote: '"', null_values: ["NULL"], skip_rows: 0, skip_footer: 0}
columns:
  _change_file: text
