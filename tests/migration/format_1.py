"""What was delivered to the database in format_1.sql, which commit 070b97f filled.

To fill it again, copy this file into a checkout of that commit, and run
`python -m tests.migration.format_1 > format_1.sql` there.
"""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bucketload.ledger.picks import Pick
from bucketload.pipeline import operations
from sandbox.postgres import Postgres, find_programs
from sandbox.s3 import MotoServer
from tests.landing import Landing

SETTINGS = {
    "orders": {"max_rejects": 1},
    "customers": {"mode": "merge", "merge_key": "id", "order_by": "seq", "delete_when": {"op": "D"}},
    "products": {"mode": "snapshot"},
    "events": {"delivery": "folder"},
}
# For each source, the files that came before each of its runs.
RUNS = {
    "orders": [
        {"a.csv": "id,amount,day\n1,1.50,03/25/2031\n2,7,03/04/2031\n", "notes.pdf": "?"},
        {"b.csv": "id,amount,day\n3,2,2031-05-01\n4,lots,2031-05-02\n"},
        {"a.csv": "id,amount,day\n1,1.75,03/25/2031\n2,7,03/04/2031\n"},
        {"copy.csv": "id,amount,day\n3,2,2031-05-01\n4,lots,2031-05-02\n"},
        {"ragged.csv": "id,amount,day\n5,1\n6,2\n", "skipped.csv": "id,amount,day\n7\n8\n"},
    ],
    "customers": [
        {"1.csv": "op,id,seq,name\nI,1,1,Ann\nI,2,2,Bo\nI,3,3,Cy\n"},
        {"2.csv": "op,id,seq,name\nD,2,5,\nU,3,6,Cyd\n"},
    ],
    "products": [
        {"2031-01-01.csv": "sku,stock\nA,1\nB,2\nC,3\n"},
        {"2031-01-02.csv": "sku,stock\nA,4\nB,5\nC,6\n"},
        {"2031-01-03.csv": "sku,stock\nA,7\n"},
    ],
    "events": [
        {"d=1/part-0.csv": "n\n1\n", "d=1/part-1.csv": "n\n2\n", "d=1/_SUCCESS": ""},
        {"d=2/part-0.csv": "n\n3\n"},
    ],
}
PLANNED = {"planned.csv": "id,amount,day\n9,3.25,2031-06-01\n"}  # For orders: in a batch that never ran.


@contextmanager
def landings(url, server, folder):
    with ExitStack() as stack:
        opened = {name: stack.enter_context(Landing(name, url, server, folder)) for name in SETTINGS}
        for name, landing in opened.items():
            landing.configure(**SETTINGS[name])
        yield opened


def deliver(landing, after_each_run=lambda: None):
    for day, files in enumerate(RUNS[landing.name]):
        for key, body in files.items():
            landing.put_at(day * 86_400, key, body)
        after_each_run()


def deliver_planned(orders):
    for key, body in PLANNED.items():
        orders.put_at(9 * 86_400, key, body)


def fill(url, server, folder):
    with landings(url, server, folder) as opened:
        for landing in opened.values():
            deliver(landing, landing.load)
        orders = opened["orders"]
        orders.ledger.run(operations.skip, orders.source, Pick(patterns=["skipped.csv"]), "me")
        deliver_planned(orders)
        orders.plan("left over")


def dump(url, *options):
    """As plain SQL, without comments or psql's own commands."""
    command = [find_programs() / "pg_dump", "--no-owner", "--inserts", *options, url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.sub(r"(?m)^(--.*|\\.*)?\n", "", text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres, MotoServer() as server:
        os.environ.update(server.environment)
        fill(postgres.url(), server, Path(folder))
        print(
            "-- Written by format_1.py, with commit 070b97f. Never edit it.",
            dump(postgres.url()),
            sep="\n",
            end="",
        )
