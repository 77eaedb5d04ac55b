"""What a person asks for in the UI, which can reach neither S3 nor a destination. A loader answers."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from bucketload.config import Source
from bucketload.errors.wording import printable
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

PATIENCE = timedelta(hours=1)
"""After this, nobody is waiting for it any more, and its table may have changed a lot."""
_KEPT_FOR = timedelta(days=1)


class Ask(StrEnum):
    TRY = "try"
    COUNT = "count"
    """What would an unload remove?"""
    UNLOAD = "unload"
    RESTORE = "restore"
    DRY_RUN = "dry_run"


@dataclass(frozen=True)
class Request:
    id: int
    source: str
    file_id: int | None
    kind: Ask
    terms: dict[str, Any]
    actor: str
    asked_at: datetime
    config: str | None
    problem: str | None
    answer: dict[str, Any] | None
    is_overdue: bool


def add(
    transaction: Transaction, source: Source, file_id: int | None, kind: Ask, terms: dict[str, Any], who: str
) -> int:
    statement = """
        insert into bucketload.requests (source, file_id, kind, terms, actor) values (%s, %s, %s, %s, %s) returning id
    """
    values = [source.name, file_id, kind.value, json.dumps(terms), who]
    return int(transaction.execute(statement, values).fetchall()[0].id)


def with_id(transaction: Transaction, request_id: int) -> Request | None:
    return _last(transaction, "id = %s", request_id)


def last_about(transaction: Transaction, source: Source, file_id: int | None) -> Request | None:
    """About that file, or without one, about the source."""
    return _last(transaction, "source = %s and file_id is not distinct from %s", source.name, file_id)


def give_source(transaction: Transaction, request_id: int, source: Source) -> None:
    statement = "update bucketload.requests set config = %s where id = %s and answer is null"
    transaction.execute(statement, [source.model_dump_json(exclude_defaults=True), request_id])


def record_problem(transaction: Transaction, request_id: int, problem: str) -> None:
    transaction.execute(
        "update bucketload.requests set problem = %s where id = %s", [printable(problem), request_id]
    )


def record_answer(transaction: Transaction, request_id: int, answer: dict[str, Any]) -> None:
    statement = "update bucketload.requests set answer = %s where id = %s and answer is null"
    transaction.execute(statement, [json.dumps(answer), request_id])


def forget_outdated(transaction: Transaction, source: Source) -> None:
    """A try shows a file's values. It must not linger, nor outlast settings that did not yet drop one of them."""
    statement = """
        delete from bucketload.requests
        where asked_at < now() - %s or source = %s and kind = 'try' and config <> %s
    """
    transaction.execute(statement, [_KEPT_FOR, source.name, source.model_dump_json(exclude_defaults=True)])


def forget_tries(transaction: Transaction, target: Target) -> None:
    """One that is still running then has nowhere to put its answer."""
    statement = """
        delete from bucketload.requests using bucketload.entries entry
        where entry.id = file_id and target_id = %s and kind = 'try'
    """
    transaction.execute(statement, [target.id])


def _last(transaction: Transaction, condition: str, *values: object) -> Request | None:
    query = f"""
        select *, asked_at < now() - %s as is_overdue from bucketload.requests
        where asked_at > now() - %s and {condition} order by id desc limit 1
    """
    if not (row := transaction.execute(query, [PATIENCE, _KEPT_FOR, *values]).fetchone()):
        return None
    typed = {
        "kind": Ask(row.kind),
        "terms": json.loads(row.terms),
        "answer": json.loads(row.answer or "null"),
    }
    return Request(**row._asdict() | typed)
