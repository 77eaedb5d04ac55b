"""`grant_select`."""

import pytest

from bucketload.errors import ConfigError


def may_read(landing, role):
    query = "select has_table_privilege(%s, %s, 'select') and has_schema_privilege(%s, 'raw', 'usage')"
    return landing.sql(query, role, landing.table, role)[0][0]


def test_roles_can_read_a_new_table_and_one_that_is_made_again(landing):
    first, second = f"{landing.name} Analysts", f"{landing.name}_bi"
    landing.sql(f'create role "{first}"; create role {second}')
    landing.configure(grant_select=[first])
    assert landing.plan() == []
    landing.load({"a.csv": "n\n1\n"})
    assert (may_read(landing, first), may_read(landing, second), landing.plan()) == (True, False, [])

    landing.configure(grant_select=[first, second])
    landing.load()
    assert may_read(landing, second)
    landing.destination.drop(landing.table)
    landing.act("reload")
    landing.load()
    assert (may_read(landing, first), may_read(landing, second)) == (True, True)


def test_unknown_role_fails_the_task_and_holds_up_no_row(landing):
    landing.configure(grant_select=["nobody; drop table x"])
    with pytest.raises(ConfigError, match="has no role nobody; drop"):
        landing.load({"a.csv": "n\n1\n"})
    assert landing.column("n") == [1]
