# shellcheck shell=bash
# buildah and minicluster, for a Debian machine that has no Docker and can pull no image.
MINICLUSTER=tests/cluster/minicluster
POSTGRES_IMAGE=localhost/bucketload-postgres:dev

prepare_builder() { $MINICLUSTER base-image; }

build_image() {
  buildah build --network=host --layers --format docker \
    --build-arg "BASE_IMAGE=${BASE_IMAGE:-localhost/python-base}" --file "$1" --tag "$2" .
}

cluster_up() {
  build_image tests/cluster/postgres.Dockerfile $POSTGRES_IMAGE
  $MINICLUSTER up
  load_image $POSTGRES_IMAGE
}

cluster_down() { $MINICLUSTER down; }

load_image() { buildah push --quiet "$1" "docker-archive:/dev/stdout:$1" | $MINICLUSTER load -; }

is_emulated() { [[ $(uname -m) != x86_64 ]]; }

in_cluster() { E2E_HOST_ADDRESS=10.244.0.1 E2E_POSTGRES_IMAGE=$POSTGRES_IMAGE $MINICLUSTER run "$@"; }
