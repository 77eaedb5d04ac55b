# shellcheck shell=bash
# Chooses how images are built and where they run. Each backend defines the same functions:
# prepare_builder, build_image DOCKERFILE NAME, cluster_up, cluster_down, load_image NAME, in_cluster COMMAND...,
# is_emulated
LOADER_IMAGE=localhost/bucketload-loader:dev
AIRFLOW_IMAGE=localhost/bucketload-airflow:dev

if docker info >/dev/null 2>&1; then
  source tests/cluster/backend-kind.sh
else
  source tests/cluster/backend-minicluster.sh
fi
