"""What the trigger form's values mean, against a real ledger."""

from datetime import UTC, datetime

import pytest

from bucketload.errors import ConfigError
from bucketload.ledger.picks import Pick
from bucketload_airflow.dag import reloads
from bucketload_airflow.dag.form import Form

NOON = datetime(2030, 1, 2, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("conf", "pick"),
    [
        (None, None),
        ({"reload": ["", " "], "reload_since": "", "reload_before": None, "dry_run": False}, None),
        ({"started_by": "another DAG"}, None),
        ({"reload": ["*"]}, Pick()),
        ({"reload": ["a*", "b.csv"]}, Pick(patterns=("a*", "b.csv"))),
        ({"reload_since": "2030-01-02T13:00:00+01:00"}, Pick(since=NOON)),
        ({"reload_before": "2030-01-02T12:00:00"}, Pick(before=NOON)),
    ],
)
def test_a_form_picks_files(conf, pick):
    assert Form.of(conf).to_reload() == pick


@pytest.mark.parametrize(
    ("conf", "problem"),
    [
        ({"reload": ["*"], "dryrun": True}, "but not dryrun"),
        ({"reload": "a.csv"}, "reload is wrong"),
        ({"reload_since": "yesterday"}, "reload_since is wrong"),
    ],
)
def test_a_mistake_is_refused(conf, problem):
    with pytest.raises(ConfigError, match=problem):
        Form.of(conf)


def test_a_new_sources_dry_run_leaves_no_trace(landing):
    landing.put("a.csv", "id,name\n1,a\n")
    landing.put("notes.unknown", "hello")

    counts = reloads.dry_run(landing.source, Pick(), landing.ledger, landing.s3)

    assert counts == {"would_load": 1, "would_reload": 0}
    assert landing.sql("select id from bucketload.targets where table_name = %s", landing.table) == []


def test_a_dry_run_counts_files_left_pending_but_not_held_ones(landing):
    landing.load({"held.parquet": "This is not Parquet.", "loaded.csv": "id,name\n1,a\n"})
    landing.put("pending.csv", "id,name\n2,b\n")
    landing.plan()

    assert reloads.dry_run(landing.source, None, landing.ledger, landing.s3)["would_load"] == 1


def test_a_reload_that_matches_nothing_fails(landing):
    landing.load({"a.csv": "id,name\n1,a\n"})

    with pytest.raises(ConfigError, match="nothing to reload"):
        reloads.request(landing.source, Pick(patterns=["b*"]), "admin", "run", landing.ledger)


def test_a_star_refills_a_dropped_table(landing):
    landing.load({"a.csv": "id,name\n1,a\n"})
    landing.sql("drop table {table}")

    reloads.request(landing.source, Form.of({"reload": ["*"]}).to_reload(), "admin", "run", landing.ledger)
    landing.load()

    assert landing.rows() == [(1, "a")]


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("jan.csv", "in/jan.csv"),
        ("jan.csv", "jan.csv "),
        ("jan.csv", " in/j*"),
        (" jan.csv", "jan.csv"),
        ("Cre\u0300me  2\xa0b.csv", r"in/Crème 2\xa0b.csv"),
    ],
)
def test_a_line_may_be_as_a_page_shows_it(landing, key, line):
    landing.load({key: "id\n1\n", "other.csv": "id\n2\n"})

    with pytest.raises(ConfigError, match=r"matches 'feb\.csv'"):
        reloads.request(landing.source, Pick(patterns=[line, "feb.csv"]), "admin", "run", landing.ledger)
    assert landing.audit() == []
    reloads.request(landing.source, Pick(patterns=[line]), "admin", "run", landing.ledger)

    assert landing.states() == {key: "pending", "other.csv": "loaded"}
