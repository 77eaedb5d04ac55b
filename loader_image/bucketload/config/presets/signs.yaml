# Not a preset, but how `preview` recognises each one's feed: by patterns for a file's key, and for its first text.
alb:
  key: '_elasticloadbalancing_[^/]*_app\.'
  text: ['^(https?|h2|grpcs|wss?) \d{4}-\S+ app/']
cloudfront:
  text: ['(?m)^#Fields: .*x-edge-']
cloudtrail:
  key: '_CloudTrail_[^/]*\.json'
  text: ['^\{\s*"Records"\s*:\s*\[\s*\{\s*"eventVersion"\s*:\s*"1\.']
cost_and_usage:
  text: ['"assemblyId"\s*:', '"reportKeys"\s*:', ':bcm-data-exports:', '^"?identity[/_](LineItemId|line_item_id)']
debezium:
  text: ['^(?=.*"before"\s*:)(?=.*"after"\s*:)(?=.*"op"\s*:)(?=.*"ts_ms"\s*:)', 'io\.debezium\.connector']
dms:
  key: '(^|/)(LOAD[0-9A-F]{8}|\d{8}-\d{9,10})\.(csv|parquet)'
dynamodb_export:
  text: ['"dataFileS3Key"\s*:', '^\{"Item":\s*\{\s*"[^"]+":\s*\{\s*"(S|N|B|BOOL|NULL|M|L|[SNB]S)":']
firehose:
  key: '-\d+-\d{4}(-\d\d){5}-[0-9a-f]{8}-[0-9a-f-]{27}'
redshift_unload:
  key: '\d{4}_part_\d\d(\.\w+)*$'
  text: ['^\{\s*"entries"\s*:\s*\[\s*\{\s*"url"']
s3_inventory:
  text: ['"sourceBucket"\s*:[^{]*"destinationBucket"']
snowflake_unload:
  key: '(^|/)data(_[0-9a-f-]{36})?_\d+_\d+_\d+\.'
vpc_flow:
  key: _vpcflowlogs_
  text: ['^[a-z -]*\bsrcaddr [a-z -]*\bdstaddr\b']
