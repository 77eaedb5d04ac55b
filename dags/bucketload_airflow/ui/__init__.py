"""The pages inside the Airflow UI."""

URL_FOLDER = "bucketload"
