# Airflow with bucketload's DAGs: the API server, the scheduler and the DAG processor all run this image.
# Build it from the repository's root:
#   docker build -f dags/Dockerfile .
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

WORKDIR /usr/src/bucketload
COPY pyproject.toml uv.lock ./
RUN pip install --quiet --no-cache-dir --target /tmp/uv uv==0.14.0 \
    && UV_PROJECT_ENVIRONMENT=/opt/venv /tmp/uv/bin/uv sync --quiet --frozen --no-cache --no-managed-python \
        --compile-bytecode --no-install-project --no-default-groups --all-extras --group airflow-image \
    && rm -r /tmp/uv

COPY --from=wheel /wheel /usr/src/bucketload/dags/bucketload_dags.py ./
RUN pip --python /opt/venv/bin/python install --quiet --no-cache-dir --no-deps ./*.whl \
    && install -D --mode 644 --target-directory /opt/dags bucketload_dags.py

ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 TZ=UTC \
    AIRFLOW_HOME=/home/bucketload AIRFLOW__CORE__DAGS_FOLDER=/opt/dags AIRFLOW__CORE__LOAD_EXAMPLES=false
WORKDIR /home/bucketload
USER 10001:10001
ENTRYPOINT ["airflow"]
