# Not a preset, but how `preview` recognises each one's feed: by patterns for a file's key, and for its first text.
# `folder` is the first that the feed makes, so a source's path ends above it.
alb:
  folder: '\d{4}/\d\d/\d\d/'
  key: '_elasticloadbalancing_[^/]*_app\.'
  text: ['^(https?|h2|grpcs|wss?) \d{4}-\S+ app/']
cloudfront:
  text: ['(?m)^#Fields: .*x-edge-']
cloudtrail:
  folder: '[^/]+/\d{4}/\d\d/\d\d/'
  key: '_CloudTrail_[^/]*\.json'
  text: ['^\{\s*"Records"\s*:\s*\[\s*\{\s*"eventVersion"\s*:\s*"1\.']
cost_and_usage:
  folder: '\d{8}-\d{8}/|(meta)?data/BILLING_PERIOD='
  text: ['"assemblyId"\s*:', '"reportKeys"\s*:', ':bcm-data-exports:', '^"?identity[/_](LineItemId|line_item_id)']
debezium:
  text: ['^(?=.*"before"\s*:)(?=.*"after"\s*:)(?=.*"op"\s*:)(?=.*"ts_ms"\s*:)', 'io\.debezium\.connector']
dms:
  folder: '\d{4}/\d\d/\d\d/'
  key: '(^|/)(LOAD[0-9A-F]{8}|\d{8}-\d{9,10})\.(csv|parquet)'
dynamodb_export:
  folder: AWSDynamoDB/
  text: ['"dataFileS3Key"\s*:', '^\{"Item":\s*\{\s*"[^"]+":\s*\{\s*"(S|N|B|BOOL|NULL|M|L|[SNB]S)":']
firehose:
  folder: '\d{4}/\d\d/\d\d/'
  key: '-\d+-\d{4}(-\d\d){5}-[0-9a-f]{8}-[0-9a-f-]{27}'
redshift_unload:
  key: '(?<!\d)0\d{3}_part_0\d(\.\w+)*$'
  text: ['^\{\s*"entries"\s*:\s*\[\s*\{\s*"url"']
s3_inventory:
  folder: '\d{4}-\d\d-\d\dT'
  text: ['"sourceBucket"\s*:[^{]*"destinationBucket"']
snowflake_unload:
  key: '(^|/)data(_[0-9a-f-]{36})?_\d_\d_\d+\.(csv\.gz|json\.gz|snappy\.parquet)$'
vpc_flow:
  folder: '\d{4}/\d\d/\d\d/'
  key: _vpcflowlogs_
  text: ['^[a-z -]*\bsrcaddr [a-z -]*\bdstaddr\b']
