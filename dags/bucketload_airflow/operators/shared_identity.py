"""Keeps the AWS identity that all pods share from a pod that has a service account of its own.

The loader's image uses this too, so it never imports Airflow.
"""

# boto3 prefers keys to a service account's role, and falls back to the node's role. It takes an empty variable for an
# absent one, and only a variable that is set overrides a Secret in `envFrom`.
WITHOUT_SHARED_IDENTITY = {
    "AWS_ACCESS_KEY_ID": "",
    "AWS_SECRET_ACCESS_KEY": "",
    "AWS_SESSION_TOKEN": "",
    "AWS_EC2_METADATA_DISABLED": "true",
}
