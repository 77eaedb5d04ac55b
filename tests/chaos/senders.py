"""Those who write to the bucket. Each knows, from what it wrote alone, what its table must hold.

A new kind of source is one more class in `SENDERS`, with `settings`, `change` and `expected`.
"""

import gzip
import json
from collections import Counter, defaultdict
from itertools import count, groupby
from typing import ClassVar, NamedTuple

_KEYS = [f"{number}.{format}" for number in range(4) for format in ("csv", "csv.gz", "jsonl")]


class Row(NamedTuple):
    file: str
    version: int
    place: int


def as_csv(rows, header=Row._fields):
    return "".join(",".join(map(str, line)) + "\n" for line in [header, *rows]).encode()


class Version(NamedTuple):
    file: str
    number: int
    size: int

    def rows(self):
        return [Row(self.file, self.number, place) for place in range(self.size)]

    def body(self):
        if self.file.endswith(".jsonl"):  # Now and then one of these brings a new column.
            extra = {f"extra_{self.number // 25 % 100}": 1}
            return "".join(json.dumps(row._asdict() | extra) + "\n" for row in self.rows()).encode()
        text = as_csv(self.rows())
        return gzip.compress(text, mtime=0) if self.file.endswith(".gz") else text


class Corrections:
    """Files are added, overwritten, changed back and deleted. The table has the last version of each."""

    name = "corrections"
    settings: ClassVar = {"on_overwrite": "replace"}  # No two versions have a row in common.
    appends = True
    """Whether a file's rows stay together: in the table, or else among the replaced rows."""

    def __init__(self, client, bucket):
        self._client, self._bucket = client, bucket
        self._numbers = count(1)
        self._written = defaultdict(list)
        self._present = set()
        # For each file: the version last seen in the table, or None, and then all that came after it.
        self._possible = defaultdict(lambda: [None])
        client.create_bucket(Bucket=bucket)

    def change(self, dice):
        """Do one thing to the bucket, and say what."""
        file, roll = dice.choice(_KEYS), dice.random()
        if file in self._present and roll < 0.2:
            self._remove(file)
            self._present.remove(file)
            return "file deleted"
        if len(self._written[file]) > 1 and roll > 0.8:
            self._put(self._written[file][-2])
            return "file changed back"
        done = "file overwritten" if file in self._present else "file added"
        self._put(Version(file, next(self._numbers), dice.randint(1, 150)))
        return done

    def _put(self, version):
        self._written[version.file].append(version)
        self._possible[version.file].append(version)
        self._present.add(version.file)
        self._upload(version)

    def _upload(self, version):
        self._client.put_object(Bucket=self._bucket, Key=version.file, Body=version.body())

    def _remove(self, file):
        self._client.delete_object(Bucket=self._bucket, Key=file)

    def expected(self, table, caught_up):
        """The rows that the table must have. Where timing allows several answers, `table` picks among them."""
        shown = {(row.file, row.version) for row in table}
        rows = Counter()
        for file, possible in self._possible.items():
            if caught_up and file in self._present:
                del possible[:-1]
            # A file never goes back to a version from before the one that was last seen.
            seen = (at for at, it in enumerate(possible) if it and (file, it.number) in shown)
            del possible[: next(seen, 0)]
            rows.update(possible[0].rows() if possible[0] else ())
        return rows


class UncheckedCopies(Corrections):
    """With no lock on a file's contents, nothing but the guard on the commit stands between twins."""

    name = "unchecked_copies"
    settings: ClassVar = {"duplicates": "load", "on_overwrite": "replace"}


class OneFile(UncheckedCopies):
    """For a round that must go the same way every time."""

    def change(self, dice):
        if self._present:
            return "bucket left alone"
        self._put(Version("only.csv", 1, 100))
        return "file added"


class ReusedNames(Corrections):
    """Each upload is new data, in a bucket that keeps versions. The table has all of them, deleted or not."""

    name = "reused_names"
    settings: ClassVar = {"on_overwrite": "keep_both"}

    def __init__(self, client, bucket):
        super().__init__(client, bucket)
        client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
        self._loaded = Counter()

    def expected(self, table, caught_up):
        rows = Counter()
        for file, written in self._written.items():
            deliveries = [version for version, _ in groupby(written)]  # The same bytes again change nothing.
            # Versions load in order, and stay.
            for position, version in enumerate(deliveries):
                first = Row(file, version.number, 0)
                if position >= self._loaded[file] and not caught_up and table[first] <= rows[first]:
                    break
                rows.update(version.rows())
                self._loaded[file] = max(self._loaded[file], position + 1)
        return rows


class Folders(Corrections):
    """Each file is a folder, written again under new names as Spark does. No part is ever there without the rest."""

    name = "folders"
    settings: ClassVar = {"delivery": "folder", "on_overwrite": "replace"}

    def _upload(self, version):
        self._remove(version.file)
        for part in range(3):
            key = f"{version.file}/part-{part}-{version.number}.csv"
            self._client.put_object(Bucket=self._bucket, Key=key, Body=as_csv(version.rows()[part::3]))
        self._client.put_object(Bucket=self._bucket, Key=f"{version.file}/_SUCCESS", Body=b"")

    def _remove(self, file):
        for listed in self._client.list_objects_v2(Bucket=self._bucket, Prefix=f"{file}/").get(
            "Contents", []
        ):
            super()._remove(listed["Key"])


class Manifests(Folders):
    """Each file is a manifest, which is written before its parts or after them, beside parts that it does not list."""

    name = "manifests"
    settings: ClassVar = {"delivery": "manifest", "manifest": {"name": "list"}}

    def _upload(self, version):
        self._remove(version.file)
        parts = {f"{version.number}-{part}.csv": as_csv(version.rows()[part::3]) for part in range(3)}
        uploads = [*parts.items(), ("stray.csv", version.body()), ("list", "\n".join(parts).encode())]
        for key, body in reversed(uploads) if version.number % 2 else uploads:
            self._client.put_object(Bucket=self._bucket, Key=f"{version.file}/{key}", Body=body)


class Dumps(Corrections):
    """Each file is a full dump. The table is always one of them, and never goes back."""

    name = "dumps"
    settings: ClassVar = {"mode": "snapshot", "delivery": "file", "snapshot": {"order": "name"}}
    appends = False

    def change(self, dice):
        self._put(Version("dump", next(self._numbers), dice.randint(100, 150)))
        return "file added"

    def _upload(self, version):
        self._client.put_object(Bucket=self._bucket, Key=f"{version.number:06}.csv", Body=version.body())


class Witnessed:
    """Files that replace each other's rows. So each has a row of its own, which shows whether it has loaded."""

    appends = False

    def __init__(self, client, bucket):
        self._client, self._bucket = client, bucket
        self._written = {}
        self._loaded = set()
        client.create_bucket(Bucket=bucket)

    def _loaded_rows(self, table, caught_up):
        self._loaded |= {witness for witness in self._written if caught_up or witness in table}
        return [row for witness in sorted(self._loaded) for row in self._written[witness]]


class Periods(Witnessed):
    """Each file restates a few periods."""

    name = "periods"
    settings: ClassVar = {
        "mode": "snapshot",
        "delivery": "file",
        "snapshot": {"per": "file", "order": "name"},
    }

    def change(self, dice):
        version = (len(self._written) + dice.randrange(5)) * 100_000 + len(self._written)
        witness, periods = Row(f"{version:012}.csv", version, 0), dice.sample("abcdef", 2)
        rows = [Row(period, version, place) for period in periods for place in range(dice.randint(10, 15))]
        self._written[witness] = [witness, *rows]
        self._client.put_object(Bucket=self._bucket, Key=witness.file, Body=as_csv(self._written[witness]))
        return "file added"

    def expected(self, table, caught_up):
        rows = self._loaded_rows(table, caught_up)
        newest = {row.file: row.version for row in rows}
        return Counter(row for row in rows if row.version == newest[row.file])


class Changes(Witnessed):
    """Change files for a few keys, in no order."""

    name = "changes"
    settings: ClassVar = {
        "mode": "merge",
        "merge_key": ["file", "place"],
        "order_by": "version",
        "delete_when": {"op": "D"},
    }

    def change(self, dice):
        number = len(self._written)
        version = (number + dice.randrange(20)) * 100_000 + number
        witness = Row(f"{number}.csv", version, 0)
        changes = [
            (Row("shared", version, place), dice.choice("UUD")) for place in dice.sample(range(100), 30)
        ]
        self._written[witness] = [(witness, "U"), *changes]
        body = as_csv([(*row, op) for row, op in self._written[witness]], (*Row._fields, "op"))
        self._client.put_object(Bucket=self._bucket, Key=witness.file, Body=body)
        return "file added"

    def expected(self, table, caught_up):
        in_order = sorted(self._loaded_rows(table, caught_up))
        latest = {(row.file, row.place): (row, op) for row, op in in_order}
        return Counter(row for row, op in latest.values() if op != "D")


SENDERS = [Corrections, UncheckedCopies, ReusedNames, Folders, Manifests, Dumps, Periods, Changes]
