# Amazon Data Firehose: JSON objects end to end, often in files without an extension.
exclude: # Records that it could not deliver, in a wrapping of its own.
  - "**/{,*=}{processing,format-conversion,decompression,metadata-extraction}-failed/**"
  - "**/{,*=}{elasticsearch,AmazonOpenSearchService,splunk,http-endpoint,iceberg}[-_]failed/**"
format: json
