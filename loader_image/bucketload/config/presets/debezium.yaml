# Debezium's change events, from Kafka Connect's S3 sink. The source gives the `merge_key`.
exclude: ["*.keys.*", "*.headers.*", "**/tombstone/**"]
format: json
json: {unwrap: [after, before, payload.after, payload.before]}
mode: merge
# The connector's own clock follows the order of its events, in snapshots too. PostgreSQL's LSN settles a tie.
order_by: [_emitted_at, _lsn]
delete_when: {_op: d}
# For a large value that an update did not change. The second is the first as bytes.
placeholders: [__debezium_unavailable_value, X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==]
columns:
  _op: {from: [payload.op, op], type: text, required: true}
  _emitted_at:
    from: [payload.ts_ms, ts_ms, payload.source.ts_ms, source.ts_ms]
    type: timestamptz
    format: epoch_millis
    required: true
  _changed_at: {from: [payload.source.ts_ms, source.ts_ms], type: timestamptz, format: epoch_millis}
  _lsn: {from: [payload.source.lsn, source.lsn]}
