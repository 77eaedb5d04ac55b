# shellcheck shell=bash
# Docker and kind, on Linux: the tests and the pods reach each other over Docker's bridge.
KIND_CLUSTER=bucketload-e2e
# A file of its own, so that the tests can never act on the user's current cluster.
export KUBECONFIG=$PWD/build/kind.kubeconfig

prepare_builder() { :; }

build_image() { docker build ${BASE_IMAGE:+--build-arg "BASE_IMAGE=$BASE_IMAGE"} --file "$1" --tag "$2" .; }

cluster_up() {
  local program
  for program in kind kubectl helm; do
    command -v $program >/dev/null || { echo "The cluster tests need $program on PATH." >&2; exit 1; }
  done
  mkdir -p build
  cluster_down
  kind create cluster --name $KIND_CLUSTER --wait 3m
}

cluster_down() { kind delete cluster --name $KIND_CLUSTER; }

load_image() { kind load docker-image --name $KIND_CLUSTER "$1"; }

is_emulated() { false; }

in_cluster() {
  E2E_HOST_ADDRESS=$(docker inspect --format '{{.NetworkSettings.Networks.kind.Gateway}}' \
    $KIND_CLUSTER-control-plane) "$@"
}
