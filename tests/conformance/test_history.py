"""Only the rows that really left are kept, and every version can still be restored."""

import random

import pytest

from bucketload.errors import Refused
from tests.files import numbered_csv


def test_any_version_comes_back_exactly(landing):
    """Versions grow, lose and change rows, repeat rows and are shuffled, and are restored in any order."""
    dice, versions, lines = random.Random(17), {}, ["0,,", "0,,", "1,a,1.5"]
    landing.configure(on_overwrite="replace")
    for step in range(5):
        lines = [it for it in lines if dice.random() < 0.8]
        lines += [
            f"{dice.randrange(4)},{dice.choice(['a', 'b', ''])},{step}.5" for _ in range(dice.randint(3, 6))
        ]
        if step == 3:
            dice.shuffle(lines)
        landing.load({"a.csv": "\n".join(["n,word,price", *lines])})
        versions[landing.entry("a.csv").id] = landing.rows("*")
    assert len(landing.replaced_rows()) < sum(map(len, list(versions.values())[:-1])) / 2
    for file_id in dice.sample(list(versions)[:-1], 4) + list(versions)[-1:]:
        landing.act("restore", ids=[file_id])
        assert landing.rows("*") == versions[file_id]


def test_growing_file_keeps_nothing_and_retention_lets_the_rest_go(landing):
    for count in (30, 60, 90):
        landing.load({"a.csv": numbered_csv(0, count)})
    first, second, _ = (it.id for it in landing.entries())
    assert landing.replaced_rows() == []
    landing.act("restore", ids=[first])
    assert (len(landing.rows()), len(landing.replaced_rows())) == (30, 60)
    assert landing.plan() == []

    landing.configure(retain={"replaced_rows": "0s"})
    landing.load()
    assert (len(landing.rows()), landing.replaced_rows(), landing.plan()) == (30, [], [])
    assert landing.act("restore", ids=[second]) == []


def test_version_is_never_restored_in_part(landing):
    landing.load({"a.csv": "n\n1\n2\n"})
    first = landing.entry("a.csv").id
    landing.load({"a.csv": "n\n1\n3\n"})
    landing.destination.empty(landing.table)
    landing.act("accept empty table")
    with pytest.raises(Refused, match="deleted from the table"):
        landing.act("restore", ids=[first])
    landing.act("reload")
    landing.load()
    landing.act("restore", ids=[first])
    assert landing.column("n") == [1, 2]
