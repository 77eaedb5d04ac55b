"""An upgrade may find an intent that an earlier release left, whose commit has landed. It must still be read."""

from dataclasses import replace

from bucketload.errors.causes import Cause, Kind, Suggestion
from bucketload.ledger.columns import ColumnChange
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.shared_rows import Shared, Span
from bucketload.ledger.spellings import Learned
from bucketload.ledger.states import State
from bucketload.ledger.verdicts import Verdict

AS_FORMAT_4_HAS_IT = """
{"verdicts": [{"entry_id": 2, "state": "loaded", "message": null, "is_open": false, "is_resend": false,
"sha256": "01", "rows": 3, "rejected_rows": 1, "removed_rows": 0, "causes": []}, {"entry_id": 3,
"state": "held", "message": "why", "is_open": true, "is_resend": false, "sha256": null, "rows": 0,
"rejected_rows": 0, "removed_rows": 0, "causes": [{"kind": "table", "problem": "a problem",
"suggestions": [{"settings": {"max_rejects": 1}, "when": "to go on"}], "remedy": "A remedy", "line": 2,
"column": "id"}]}], "run_id": 4, "batch_id": 5, "successors": {"1": 2}, "restored": [6], "who": "me",
"left_empty": false, "contract": {"mode": "append"}, "column_changes": [[2, "id", "bigint",
"numeric", true, true]], "taken_back": {"note": 3}, "headers": {"id": "#"}, "spellings": [["orders", "id",
"s3://landing/", [","], [null]]]}
"""
CAUSE = Cause(Kind.TABLE, "a problem", (Suggestion({"max_rejects": 1}, "to go on"),), "A remedy", 2, "id")
SETTLEMENT = Settlement(
    [
        Verdict(2, State.LOADED, sha256=b"\x01", rows=3, rejected_rows=1),
        Verdict(3, State.HELD, "why", True, causes=(CAUSE,)),
    ],
    run_id=4,
    batch_id=5,
    successors={1: 2},
    restored=[6],
    who="me",
    left_empty=False,
    contract={"mode": "append"},
    column_changes=[ColumnChange(2, "id", "bigint", "numeric", True, True)],
    taken_back={"note": 3},
    headers={"id": "#"},
    spellings=[Learned("orders", "id", "s3://landing/", [","], [None])],
)


def test_a_stored_settlement_is_read_whole():
    assert Settlement.from_json(AS_FORMAT_4_HAS_IT) == SETTLEMENT


def test_so_is_one_of_this_release():
    shared = (Shared(1, 2, "2031-01-01T00:00:00+00:00", [Span(1, 2, 3)]),)
    settlement = replace(SETTLEMENT, unloaded=[7], reloads=[8], erased={9: [1, 2]}, shared=shared)
    settlement = replace(settlement, undone=[10], restated={11: 3})
    assert Settlement.from_json(settlement.as_json()) == settlement
