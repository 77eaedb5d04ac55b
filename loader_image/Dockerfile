# The image of the pods that load batches. Build it from the repository's root:
#   docker build -f loader_image/Dockerfile .
# Any Debian-based image with Python 3.11 to 3.13 and pip can be the base.
ARG BASE_IMAGE=python:3.11-slim-bookworm

# The compiler, which pip fetches for the build, stays in this stage. Debian's own Python has its headers apart.
FROM ${BASE_IMAGE} AS wheel
RUN test -f "$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" \
    || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends libpython3-dev; }
COPY . /usr/src/bucketload
RUN pip wheel --quiet --no-cache-dir --no-deps --wheel-dir /wheel /usr/src/bucketload

FROM ${BASE_IMAGE}

# Pods have a read-only root and cannot cache bytecode, and the official image ships without any.
RUN python -m compileall -q -j 0 "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && useradd --uid 10001 --user-group --create-home bucketload

# For sources with `decrypt`.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends gpg gpg-agent \
    && rm -r /var/lib/apt/lists/*

WORKDIR /usr/src/bucketload
COPY pyproject.toml uv.lock ./
RUN pip install --quiet --no-cache-dir --target /tmp/uv uv==0.14.0 \
    && UV_PROJECT_ENVIRONMENT=/opt/venv /tmp/uv/bin/uv sync --quiet --frozen --no-cache --no-managed-python \
        --compile-bytecode --no-install-project --no-default-groups --extra iceberg --extra snowflake \
    && rm -r /tmp/uv \
    # What the loader never opens: Arrow Flight, C++ headers, test suites, and AWS services but S3, Glue and login.
    && cd /opt/venv/lib/python3*/site-packages \
    && rm -r pyarrow/*flight* pyarrow/include pyarrow/src \
    && find pyarrow numpy -type d -name tests -prune -exec rm -r {} + \
    && find botocore/data -mindepth 1 -maxdepth 1 -type d ! -name s3 ! -name sts ! -name 'sso*' ! -name signin \
        ! -name glue -exec rm -r {} +

COPY --from=wheel /wheel .
RUN pip --python /opt/venv/bin/python install --quiet --no-cache-dir --no-deps ./*.whl

ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
WORKDIR /home/bucketload
USER 10001:10001
ENTRYPOINT ["bucketload"]
