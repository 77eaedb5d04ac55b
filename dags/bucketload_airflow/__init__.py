"""bucketload's DAGs. Parsing them reads local files only, and imports no reader, S3 client or driver.

The modules beside this one are named from outside, and so cannot move: `folder`, `settings` and `executor` by users'
DAG files and Airflow's configuration, `events` and `fairness` by the DAGs that Airflow's database has stored.
"""
