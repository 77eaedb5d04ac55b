"""Stopping a loader at a chosen step of its commit."""

import os
import signal
import zlib
from contextlib import contextmanager
from itertools import count

from bucketload.destinations.snowflake.session import Session
from bucketload.ledger.connection import Transaction

_READS = ("select", "show", "describe")


def steps_to_try():
    """Every one. With TEST_BRIEFLY every third, from one that differs between tests."""
    if not os.environ.get("TEST_BRIEFLY"):
        return count(1)
    return count(1 + zlib.crc32(os.environ["PYTEST_CURRENT_TEST"].encode()) % 3, 3)


def after_step(number, interrupt, setattr=setattr):
    """A step is a statement that changes something in Snowflake, or the storing of an intent in the ledger."""
    steps, executed, commit_and_begin = count(1), Session._executed, Transaction.commit_and_begin

    @contextmanager
    def executed_and_counted(session, statement):
        with executed(session, statement) as cursor:
            if not statement.lstrip().startswith(_READS) and next(steps) == number:
                interrupt()
            yield cursor

    def committed_and_counted(transaction):
        commit_and_begin(transaction)
        if next(steps) == number:
            interrupt()

    setattr(Session, "_executed", executed_and_counted)
    setattr(Transaction, "commit_and_begin", committed_and_counted)


def before_step(number, interrupt, setattr):
    """So that the reads which check the step before it have passed."""
    steps, executed = count(1), Session._executed

    def counted_and_executed(session, statement):
        if not statement.lstrip().startswith(_READS) and next(steps) == number:
            interrupt()
        return executed(session, statement)

    setattr(Session, "_executed", counted_and_executed)


def signal_after_step(number, signal_name):
    after_step(number, lambda: os.kill(os.getpid(), getattr(signal, signal_name)))


def without_backoff():
    """The connector waits a second or more before it sends a request again."""
    from snowflake.connector.time_util import TimeoutBackoffCtx

    TimeoutBackoffCtx.current_sleep_time = 0
