"""No fault loses or doubles a row while a feed is adopted, archived, unloaded, erased, moved or pruned."""

import os
from collections import Counter
from typing import ClassVar

import pytest
import yaml

from sandbox.postgres import Postgres
from tests.chaos.harness import Harness
from tests.chaos.senders import Version
from tests.destinations import DESTINATIONS, destination_class

FAULTS = int(os.environ.get("CHAOS_FAULTS", "10"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """Not the server that other tests share, since this one gets crashed."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


class Scripted:
    """The test says what each file's rows are to become. Until a step is over, they may be as before it."""

    name = "years"
    settings: ClassVar = {}
    appends = False

    def __init__(self, client, bucket):
        self.client, self.bucket, self.folder = client, bucket, "0/"
        self.before, self.after, self.uploaded = {}, {}, set()
        client.create_bucket(Bucket=bucket)

    def change(self, dice):
        return "bucket left alone"

    def put(self, version, loads=True):
        self.client.put_object(Bucket=self.bucket, Key=self.folder + version.file, Body=version.body())
        self.after[version.file] = version.rows() if loads else []
        self.uploaded.add(version.body())

    def bodies(self, prefix):
        listed = self.client.list_objects_v2(Bucket=self.bucket, Prefix=prefix).get("Contents", [])
        return {
            it["Key"]: self.client.get_object(Bucket=self.bucket, Key=it["Key"])["Body"].read()
            for it in listed
        }

    def expected(self, table, caught_up):
        if caught_up:
            self.before = dict(self.after)
        rows = Counter()
        for file, after in self.after.items():
            before = self.before.get(file, [])
            rows.update(
                before
                if Counter(before) == Counter({it: n for it, n in table.items() if it.file == file})
                else after
            )
        return rows


@pytest.mark.parametrize("name", DESTINATIONS)
def test_each_operation_is_right_whatever_goes_wrong(postgres, moto, name, tmp_path):
    with Harness(postgres, moto, destination_class(name), tmp_path, SEED, [Scripted]) as harness:
        (source,) = harness.sources
        sender, settings = source.sender, yaml.safe_load(source.file.read_text())

        def configure(**more):
            settings.update(more, path=f"s3://{sender.bucket}/{sender.folder}")
            source.file.write_text(yaml.safe_dump(settings))

        def run(command, *arguments):
            with harness.start([command, source.file, *arguments]) as done:
                assert done.wait() == 0, done

        def under_faults(command, *arguments):
            """Twice at once. Then once more, as a person would after a failure."""
            own = [command, source.file, *arguments]
            harness.play_round([own, own], afterwards=own)

        configure(after_load={"move_to": f"s3://{sender.bucket}/archive/"})
        sender.put(Version("adopted.csv", 0, 5), loads=False)
        under_faults("adopt", "--before", "2999-01-01")
        year = 0
        while not year or harness.faults.total() < FAULTS:
            year += 1
            grown, wrong, person = (
                Version(f"{it}-{year}.csv", year, 30) for it in ("grown", "wrong", "person")
            )
            for version in (grown, wrong, person):
                sender.put(version)
            under_faults("load")
            sender.put(grown._replace(size=60))
            under_faults("load")
            sender.after[wrong.file] = []
            under_faults("unload", wrong.file, "--yes")
            sender.after[person.file] = []
            under_faults("erase", "--where", f"file={person.file}", "--yes", "--no-search")

            run("restore", grown.file)
            sender.after[grown.file] = grown.rows()
            source.checker.check(caught_up=True)
            run("restore", grown.file)
            sender.after[grown.file] = grown._replace(size=60).rows()
            source.checker.check(caught_up=True)

            old, sender.folder = sender.folder, f"{year}/"
            left = sender.bodies(old)
            assert list(left) == [f"{old}adopted.csv"]
            sender.client.put_object(
                Bucket=sender.bucket, Key=f"{year}/adopted.csv", Body=left[f"{old}adopted.csv"]
            )
            configure(moved_from=f"s3://{sender.bucket}/{old}", retain={"replaced_rows": "0s"})
            under_faults("load")
            assert harness.destination.replaced_rows(settings["table"]) == []
            configure(retain={})
            run("reload", grown.file)
        assert {*sender.bodies("archive/").values(), *left.values()} == sender.uploaded
        print(harness.report())
