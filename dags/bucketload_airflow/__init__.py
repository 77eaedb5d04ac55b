"""bucketload's DAGs. Parsing them reads local files only, and imports no reader, S3 client or driver.

Do not move or rename this package's top-level modules. Users' DAG files and Airflow's configuration name `folder`,
`settings` and `executor`. The DAGs that Airflow's database has stored name `events` and `fairness`.
"""
