# Snowflake's COPY INTO a location.
format: csv
csv:
  delimiter: ","
  quote: '"'
  escape: \
  escape_in_quotes: false
  null_values: ['\N']
  skip_rows: 0
  skip_footer: 0
