"""Holds the tests' ledger to the diagram in the docs, so that every test also checks that the diagram is complete."""

import re
from pathlib import Path

import psycopg
from psycopg import sql

from bucketload.ledger.connection import Ledger

DIAGRAM = Path(__file__).parents[1] / "docs" / "architecture.md"
_TRIGGER = """
    create function drawn_state(entry bucketload.entries) returns text language sql
    return case when entry.id is null then '[*]'
                when entry.state = 'ignored' and entry.is_open then 'ignored_for_now' else entry.state::text end;
    create function refuse_undrawn_change() returns trigger language plpgsql as $$
    declare change text := drawn_state(old) || ' --> ' || drawn_state(new);
    begin
        if drawn_state(old) <> drawn_state(new) and change <> all({}::text[]) then
            raise 'the diagram of states lacks %', change;
        end if;
        return new;
    end $$;
    create trigger refuse_undrawn_change before insert or update of state, is_open on bucketload.entries
    for each row execute function refuse_undrawn_change()
"""


def drawn_changes():
    return re.findall(r"(?m)^ +(\S+ --> \w+):", DIAGRAM.read_text())


def enforce(url):
    with Ledger(url), psycopg.connect(url) as connection:
        connection.execute(sql.SQL(_TRIGGER).format(drawn_changes()))
