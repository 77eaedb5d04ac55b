#!/usr/bin/env bash
# Runs the tests in this folder on a throwaway cluster: kind where Docker runs, minicluster elsewhere.
#
#   e2e.sh                    up, test, down; a pass is recorded in terraform.passed
#   e2e.sh up                 build the images and start an empty cluster that has them
#   e2e.sh test [ARGS...]     install or upgrade the chart and run pytest; can be repeated
#   e2e.sh changed [ARGS...]  test, but under emulation leave out Terraform's scenario if it has passed as it is
#   e2e.sh reload             rebuild the images after a change to the code, and restart Airflow on them
#   e2e.sh run COMMAND...     run kubectl, helm or anything else against the cluster
#   e2e.sh down               delete the cluster
set -euo pipefail
SELF=$(readlink -f "$0")
cd "$(dirname "$SELF")/../.."
source tests/cluster/backend.sh

TERRAFORM_SCENARIO=tests/cluster/test_terraform.py
TERRAFORM_PASSED=tests/cluster/terraform.passed
TERRAFORM_INPUTS=(terraform helm docs/reference/source.schema.json "$TERRAFORM_SCENARIO"
  tests/cluster/values.yaml tests/cluster/harness/{terraform,moto_server,latency}.py)

load_images() {
  load_image "$LOADER_IMAGE"
  load_image "$AIRFLOW_IMAGE"
}

up() {
  prepare_builder
  tests/cluster/images.sh &
  local build=$!
  cluster_up
  wait $build
  load_images
}

reload() {
  tests/cluster/images.sh
  load_images
  in_cluster kubectl delete pods --namespace bucketload \
    --selector 'app.kubernetes.io/component in (api-server, scheduler, dag-processor, triggerer)'
}

run_tests() { in_cluster .venv/bin/pytest --override-ini testpaths=tests/cluster --verbose --durations 5 "$@"; }

# Of names and contents, so that it needs no history. It leaves out what running Terraform by hand leaves behind.
terraform_digest() {
  find "${TERRAFORM_INPUTS[@]}" \( -name '.terraform*' -o -name '*.tfstate*' -o -name '*.tfvars' \) -prune \
    -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -d ' ' -f 1
}

run_all() {
  local digest
  digest=$(terraform_digest)
  run_tests "$@"
  echo "$digest" >$TERRAFORM_PASSED
  echo "If $TERRAFORM_PASSED has changed, commit it."
}

run_changed() {
  if is_emulated && [[ $(terraform_digest) == "$(cat $TERRAFORM_PASSED 2>/dev/null)" ]]; then
    echo "Leaving out $TERRAFORM_SCENARIO, whose inputs match $TERRAFORM_PASSED."
    run_tests --deselect $TERRAFORM_SCENARIO "$@"
  else
    run_all "$@"
  fi
}

case ${1:-} in
  "")
    trap cluster_down EXIT
    up
    run_all
    ;;
  changed) run_changed "${@:2}" ;;
  up | reload) "$1" ;;
  test) run_tests "${@:2}" ;;
  run) in_cluster "${@:2}" ;;
  down) cluster_down ;;
  *) sed -n '2,/^set /{/^#/s/^# \?//p}' "$SELF" >&2; exit 2 ;;
esac
