"""Rounds of trouble. In each: files change, a storm of processes, one ordinary run, and a count of every row."""

import random
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psycopg
import yaml

from sandbox.processes import wait_until
from tests.chaos import faults
from tests.chaos.checker import Checker
from tests.chaos.launcher import Command
from tests.chaos.storm import Storm


@dataclass(frozen=True)
class Source:
    file: Path
    sender: object
    checker: Checker


class Harness:
    """It has a ledger of its own on that `postgres`, and its tables in a new `destination_class`.

    Every process gets the `patches`, and half of them those in `every_other`.
    """

    def __init__(
        self, postgres, s3, destination_class, folder, seed, senders, odds=None, patches=(), every_other=()
    ):
        self.postgres, self.s3, self.seed, self.odds = postgres, s3, seed, odds
        self._folder, self._patches, self._every_other = folder, patches, cycle([every_other, ()])
        self._name = f"chaos{uuid.uuid4().hex[:8]}"
        self.url = postgres.create_database(self._name)
        self.destination, self._senders = destination_class(self.url, s3), senders
        self.faults, self.events, self.rounds = Counter(), Counter(), 0
        self._dice = random.Random(seed)
        self._began = time.monotonic()

    def __enter__(self):
        with ExitStack() as cleanup:
            cleanup.enter_context(self.destination)
            self.odds = self.odds or (faults.FOR_A_LAKE if self.destination.settings else faults.EVERYTHING)
            self.sources = [self._add_source(sender) for sender in self._senders]
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _add_source(self, sender_class):
        name = sender_class.name
        bucket = f"{self._name}-{name}".replace("_", "-")
        file = self._folder / f"{name}.yaml"
        table = f"{self.destination.schema}.{name}"
        settings = {"path": f"s3://{bucket}/", "table": table, "batch": {"max_files": 3}}
        file.write_text(yaml.safe_dump(settings | self.destination.settings | sender_class.settings))
        sender = sender_class(self.s3.client(), bucket)
        return Source(file, sender, Checker(self.url, self.destination, table, sender))

    def play_round(self, commands=None, afterwards=None):
        source = self.sources[self.rounds % len(self.sources)]
        self.rounds += 1
        self.note(f"round {self.rounds}: {source.file.stem}")
        for _ in range(6):
            self.change(source, self._dice)
        Storm(self, source).run(commands or self._commands(source))
        wait_until(self._is_quiet, "the last sessions to end")
        source.checker.check(caught_up=False)

        # All the help that recovery gets: the source's next scheduled run.
        for arguments in filter(None, (afterwards, ["load", source.file])):
            with self.start(arguments) as next_run:
                assert next_run.wait() == 0, next_run
        source.checker.check(caught_up=True)

    def _commands(self, source):
        load = ["load", source.file]
        if self.rounds <= len(self.sources):
            return [load, load]
        commands = [load, self._dice.choice([load, load, ["load-batch", self._recent_batch(source)]])]
        if self._dice.random() < 0.2:
            commands.append(["reload", source.file, "--all", "--later"])
        elif self.destination.settings and self._dice.random() < 0.3:
            commands.append(["maintain", source.file])
        return commands

    def _recent_batch(self, source):
        """As when somebody clears a finished task."""
        query = """
            select batch.id from bucketload.batches batch join bucketload.runs run on run.id = run_id
            where source = %s and not is_maintenance order by batch.id desc limit 5
        """
        return self._dice.choice(self._sql(query, source.file.stem))[0]

    def _is_quiet(self):
        return not self._sql(
            "select from pg_stat_activity where datname = %s and application_name = 'bucketload'", self._name
        )

    def _sql(self, query, *values):
        with psycopg.connect(self.url) as connection:
            return connection.execute(query, values).fetchall()

    def change(self, source, dice):
        self.events[source.sender.change(dice)] += 1

    def meddle(self, source, dice):
        if done := self.destination.meddle(f"{self.destination.schema}.{source.file.stem}", dice):
            self.events[done] += 1
        return done

    def start(self, arguments, environment=None, patches=()):
        self.events[f"bucketload {arguments[0]}"] += 1
        log = self._folder / f"round-{self.rounds}-{self.events.total()}-{arguments[0]}.log"
        usual = self.s3.environment | self.destination.environment | {"BUCKETLOAD_WAREHOUSE_URL": self.url}
        return Command(
            arguments, usual | (environment or {}), log, [*self._patches, *next(self._every_other), *patches]
        )

    def note(self, line):
        with (self._folder / "faults.log").open("a") as log:
            print(line, file=log)

    def report(self):
        seconds = time.monotonic() - self._began
        ledger = self._sql("select state, count(*), sum(rows) from bucketload.files group by 1 order by 1")
        return "\n".join(
            [
                f"seed {self.seed}: {self.faults.total():,} faults in {self.rounds} rounds and {seconds:.0f} s",
                *(f"{n:7,} {fault}, at {moment}" for (fault, moment), n in sorted(self.faults.items())),
                "meanwhile:",
                *(f"{n:7,} {event}" for event, n in sorted(self.events.items())),
                "the ledger:",
                *(f"{files:7,} {state}, with {rows:,} rows" for state, files, rows in ledger),
            ]
        )
