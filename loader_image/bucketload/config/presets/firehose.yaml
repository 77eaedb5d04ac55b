# Amazon Data Firehose: JSON objects end to end, often in files without an extension.
exclude: ["**/*[-_]failed/**"] # Records that it could not deliver, in a wrapping of its own.
format: json
