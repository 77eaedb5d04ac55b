# The AWS Cost and Usage Report, legacy or 2.0. Each delivery restates one month.
delivery: manifest
manifest:
  # Only each month's latest. Those in the folders below it are copies, or are older.
  name: ["**/????????-????????/*Manifest.json", "**/BILLING_PERIOD=*/*Manifest.json"]
  files: [reportKeys, dataFiles]
exclude: ["*RedshiftManifest.json", "*QuickSightManifest.json"]
mode: snapshot
snapshot: {per: bill_billing_period_start_date}
csv: {delimiter: ",", quote: '"', header: true, skip_rows: 0, skip_footer: 0}
timezone: UTC
new_columns: always_add # A month has the columns of the products and tags that it used.
infer_types: false # Accounts start with zeros, and a tag may be a number today and a word tomorrow.
columns:
  bill_billing_period_start_date: timestamptz
  bill_billing_period_end_date: timestamptz
  line_item_usage_start_date: timestamptz
  line_item_usage_end_date: timestamptz
  line_item_usage_amount: numeric
  line_item_normalization_factor: numeric
  line_item_normalized_usage_amount: numeric
  line_item_unblended_rate: numeric
  line_item_unblended_cost: numeric
  line_item_blended_rate: numeric
  line_item_blended_cost: numeric
  line_item_net_unblended_cost: numeric
  pricing_public_on_demand_cost: numeric
  pricing_public_on_demand_rate: numeric
  reservation_amortized_upfront_cost_for_usage: numeric
  reservation_amortized_upfront_fee_for_billing_period: numeric
  reservation_effective_cost: numeric
  reservation_recurring_fee_for_usage: numeric
  reservation_unused_amortized_upfront_fee_for_billing_period: numeric
  reservation_unused_recurring_fee: numeric
  savings_plan_savings_plan_effective_cost: numeric
  savings_plan_total_commitment_to_date: numeric
  savings_plan_used_commitment: numeric
