"""Times the pages against a large ledger: `python -m tests.airflow.ui_benchmark`."""

import statistics
import tempfile
import time
from pathlib import Path

import psycopg

from bucketload.ledger.connection import Ledger
from sandbox.postgres import Postgres
from tests.airflow.ui_server import UiServer

SOURCES, ENTRIES, REPEATS = 200, 1_000_000, 5

# A year of files. Half belong to s0, and the rest are spread over the other sources.
LEDGER = f"""
    insert into bucketload.targets (table_name) select 'raw.s' || n from generate_series(0, {SOURCES - 1}) n;
    create temporary view made as
    select n, n % 2 * (1 + n / 2 % {SOURCES - 1}) as source, now() - interval '365 days' * (1 - n / {ENTRIES}.0) as at,
           case when n % 20011 = 0 then 'held' when n % 1009 = 0 then 'replaced' else 'loaded' end as state
    from generate_series(1, {ENTRIES}) n;
    insert into bucketload.objects (id, target_id, uri) overriding system value
    select n, source + 1, format('s3://landing/s%s/%s/export-%s.csv', source, at::date, n) from made;
    insert into bucketload.entries (object_id, target_id, source, etag, size, modified_at, seen_at, settled_at, state,
                                    sha256, rows, is_open)
    select n, source + 1, 's' || source, md5(n::text), 50000, at, at, at, state::bucketload.state,
           sha256(n::text::bytea), case when state = 'held' then 0 else n % 997 end,
           state = 'held'
    from made
"""
PAGES = {
    "overview": "",
    "largest source": "dags/bucketload_s0",
    "files": "files",
    "files, deep page": "files?before=1000",
    "files, held": "files?state=held",
    "files, no match for a state": "files?state=missing",
    "files, one small source": "files?dag_id=bucketload_s7",
    "search, common text": "files?q=export",
    "search, one small source": "files?dag_id=bucketload_s7&q=export-13.csv",
    "search, one old file": "files?q=export-13.csv",
    "search, with an accent": "files?q=export-é",
    "search, no match": "files?q=nothing",
    "a file": "dags/bucketload_s0/files/2",
}


def main():
    with tempfile.TemporaryDirectory() as name, Postgres(Path(name) / "postgres") as postgres:
        sources = Path(name) / "sources"
        sources.mkdir()
        for number in range(SOURCES):
            (sources / f"s{number}.yaml").write_text(f"path: s3://landing/s{number}/")
        url = postgres.create_database("warehouse")
        with Ledger(url), psycopg.connect(url, autocommit=True) as connection:
            connection.execute(LEDGER)
            connection.execute("vacuum analyze")
        environment = {"BUCKETLOAD_SOURCES_DIR": str(sources), "BUCKETLOAD_WAREHOUSE_URL": url}
        with UiServer(Path(name) / "airflow", postgres.create_database("airflow"), environment) as server:
            viewer = server.add_user("viewer", "Viewer")
            for label, page in PAGES.items():
                seconds = []
                for _ in range(REPEATS):
                    started = time.perf_counter()
                    viewer.get(f"/bucketload/{page}").raise_for_status()
                    seconds.append(time.perf_counter() - started)
                print(
                    f"{label:30} median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
