"""Bringing the ledger's schema up to this release."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import psycopg
from psycopg import sql

_LOCK = 0x6275636B65746C64  # "bucketld"


@cache
def migrations() -> list[str]:
    """The scripts in order. The nth takes the ledger to format n."""
    scripts = sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text() for script in scripts if re.fullmatch(r"\d{3}_\w+\.sql", script.name)]


def migrate(transaction: psycopg.Connection[Any]) -> int:
    """Run the scripts that are due. Gives the ledger's format, which a newer release may have taken further."""
    scripts = migrations()
    if (version := _format(transaction)) >= len(scripts):
        return version
    transaction.execute("select pg_advisory_xact_lock(%s)", [_LOCK])
    if not (version := _format(transaction)):
        ensure_schema(transaction, "bucketload")
    else:
        _act_as_owner(transaction)
    for number, script in enumerate(scripts[version:], start=version + 1):
        transaction.execute(script)
        # The first release exits for good if `migrations` has a later number, so those have a table of their own.
        record = "migrations" if number == 1 else "formats"
        transaction.execute(f"insert into bucketload.{record} (version) values (%s)", [number])
    return max(version, len(scripts))


def ensure_schema(transaction: psycopg.Connection[Any], name: str) -> None:
    """Create it if need be. SQL's `if not exists` needs the right to create even when it exists, and races."""
    find = "select from pg_namespace where nspname = %s"
    if not transaction.execute(find, [name]).rowcount:
        transaction.execute("select pg_advisory_xact_lock(%s)", [_LOCK])
        if not transaction.execute(find, [name]).rowcount:
            transaction.execute(sql.SQL("create schema {}").format(sql.Identifier(name)))


def _act_as_owner(transaction: psycopg.Connection[Any]) -> None:
    """If an administrator connects first after an upgrade, the new tables must still belong to the loaders' role."""
    transaction.execute("""
        select set_config('role', tableowner, true) from pg_tables
        where (schemaname, tablename) = ('bucketload', 'entries') and tableowner <> current_user
          and pg_has_role(tableowner, 'member')
    """)


def _format(transaction: psycopg.Connection[Any]) -> int:
    find = "select tablename from pg_tables where schemaname = 'bucketload' and tablename in ('migrations', 'formats')"
    versions = [f"(select max(version) from bucketload.{name})" for (name,) in transaction.execute(find)]
    return (
        int(transaction.execute(f"select greatest({', '.join(versions)})").fetchall()[0][0])
        if versions
        else 0
    )
