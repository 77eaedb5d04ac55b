# DynamoDB's full exports, in DynamoDB JSON. The table is the newest export.
delivery: manifest
manifest: {name: manifest-files.json, files: dataFileS3Key}
mode: snapshot
json: {unwrap: Item, typed: dynamodb}
