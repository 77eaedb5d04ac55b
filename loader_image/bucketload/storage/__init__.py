"""Where files are: S3, its keys and folders, and the scratch disk that they are downloaded to."""
