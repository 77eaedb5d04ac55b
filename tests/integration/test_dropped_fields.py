"""A dropped field is stored nowhere, however a file wraps or spells it."""

import json

import pytest

from tests.files import parquet

IP = "10.9.8.7"
CONTEXT = json.dumps({"ip": IP, "os": "kept"})
DROP = {"drop": True}


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("requestcontext.sourceip", {"requestContext": {"sourceIp": IP, "os": "kept"}}),
        ("requestContext.sourceIp", {"requestcontext": {"sourceip": IP, "os": "kept"}}),
        ("order.items.ip", {"order.items": [{"ip": IP, "os": "kept"}]}),
        ("event.context.ip", {"event": {"context": CONTEXT}}),
        ("event.context.ip", {"event": {"context.ip": IP, "os": "kept"}}),
        ("context.ip", {"context.ip.v4": IP, "context.os": "kept"}),
        ("context.ip", {"context": json.dumps(CONTEXT)}),
    ],
)
def test_spellings_and_wrappings(landing, name, row):
    landing.configure(columns={name: DROP})
    landing.load({"a.jsonl": json.dumps({"id": 1} | row)})
    assert "kept" in str(landing.rows())
    assert IP not in str(landing.rows())


def test_json_in_bytes(landing):
    landing.configure(columns={"context.ip": DROP})
    landing.load({"a.parquet": parquet(context=[CONTEXT.encode(), b"\xff"])})
    assert landing.column("context") == [b'{"os":"kept"}', b"\xff"]


def test_alias(landing):
    landing.configure(columns={"context.ip": DROP | {"aliases": ["context.ip_address"]}})
    landing.load({"a.jsonl": json.dumps({"context": {"ip_address": IP, "os": "kept"}})})
    assert landing.column("context") == [{"os": "kept"}]


def test_half_a_surrogate_pair_is_one_bad_row(landing):
    landing.configure(columns={"context.ip": DROP}, max_rejects=1)
    landing.load({"a.parquet": parquet(id=[1, 2], context=[json.dumps({"ip": IP, "os": "\ud83d"}), CONTEXT])})
    assert landing.rows() == [(2, '{"os":"kept"}')]
    assert len(landing.rejects()) == 1
