"""The pages on taking over and on erasure, followed as they are printed."""

import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from textwrap import dedent

from sandbox.processes import wait_until

DOCS = Path(__file__).parents[2] / "docs"


class Guide:
    """Its addresses become the test's own, and nothing else changes."""

    def __init__(self, page, landing, name, dates=None):
        text = (DOCS / page).read_text()
        places = {
            f"s3://landing/{name}/": landing.uri(""),
            f"s3://new-landing/{name}/": f"s3://{landing.name}/new/",
            f"raw.{name}": landing.table,
            f"{name}.yaml": str(landing.source_file),
            f"{name}: erased": f"{landing.name}: erased",
        }
        for old, new in (places | (dates or {})).items():
            text = text.replace(old, new)
        self._landing = landing
        self._blocks = [
            (kind, dedent(block)) for kind, block in re.findall(r"```(\w+)\n(.*?) *```", text, re.DOTALL)
        ]

    def take(self, kind):
        found, block = self._blocks.pop(0)
        assert found == kind
        return block

    def run(self, *more):
        done = [self._landing.command(*shlex.split(line)[1:], *more) for line in self.take("sh").splitlines()]
        assert [it.returncode for it in done] == [0] * len(done), [it.stderr for it in done]
        return "".join(it.stdout for it in done)

    @property
    def is_finished(self):
        return not self._blocks


def test_taking_over_and_then_moving(landing):
    landing.destination.create(landing.table, {"id": "bigint"}, [(1,), (2,)])
    landing.put("old.csv", "id\n1\n2\n")
    stopped = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    wait_until(lambda: datetime.now(UTC) > stopped, "the next second, as S3's times have no fraction")
    landing.put("latest.csv", "id\n3\n")
    guide = Guide(
        "taking-over.md",
        landing,
        "orders",
        {"2031-01-01T00:00:00Z": stopped.isoformat(), "2031-01-01": "2020-01-01"},
    )
    landing.source_file.write_text(source := guide.take("yaml"))
    assert "would load 1 row" in guide.run()
    guide.run()
    assert sorted(landing.column("id")) == [1, 2, 3]

    landing.source_file.write_text(source + guide.take("yaml"))
    assert "nothing new" in landing.run("load").stdout

    landing.copy_to("new/")
    landing.source_file.write_text(guide.take("yaml"))
    assert "nothing new" in landing.run("load").stdout
    landing.client.put_object(Bucket=landing.name, Key="new/latest.csv", Body=b"id\n3\n4\n")
    landing.run("load")
    assert (sorted(landing.column("id")), guide.is_finished) == ([1, 2, 3, 4], True)


def test_erasing(landing):
    guide = Guide("erasure.md", landing, "customers")
    landing.configure(max_rejects=1)
    landing.load({"march.csv": "email,n\nann@example.com,1\nbob@example.com,2\n"})
    landing.load({"march.csv": "email,n\nann@example.com,3\nbob@example.com,2\n"})
    landing.load({"april.csv": "email,n\nann@example.com,4\nann@example.com,x\n"})
    assert guide.run("--yes").endswith(guide.take("text"))
    guide.run()
    assert (landing.column("n"), landing.traces_of("ann@example.com"), guide.is_finished) == ([2], [], True)
