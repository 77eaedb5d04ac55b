"""Nothing that removes rows rests on a guess."""

import pytest

from tests.files import numbered_csv


def test_new_rows_under_an_old_name_are_held(landing):
    landing.load({"export.csv": numbered_csv(0, 20)})
    landing.load({"export.csv": numbered_csv(20, 5), "other.csv": numbered_csv(90, 1)})
    assert "`on_overwrite: keep_both`" in landing.held("export.csv")
    assert "`on_overwrite: replace`" in landing.held("export.csv")
    assert (landing.column("id"), landing.replaced_rows()) == ([*range(20), 90], [])


@pytest.mark.parametrize("way", ["accept", "replace", "keep_both"])
def test_and_load_once_a_person_has_chosen(landing, way):
    for start in (0, 20):
        landing.load({"export.csv": numbered_csv(start, 20)})
    landing.act("accept", "export.csv") if way == "accept" else landing.configure(on_overwrite=way)
    summary = landing.load()
    assert landing.column("id") == list(range(0 if way == "keep_both" else 20, 40))
    assert summary.removed_rows == (0 if way == "keep_both" else 20)


@pytest.mark.parametrize(
    "corrected",
    [numbered_csv(2999, 2000), numbered_csv(0, 3000, ",new"), numbered_csv(0, 1) + "0.5,y\n"],
    ids=["only the last row in common", "a new column", "a wider type"],
)
def test_correction_with_a_row_in_common_loads(landing, corrected):
    landing.load({"a.csv": numbered_csv(0, 3000)})
    assert landing.load({"a.csv": corrected}).removed_rows == 3000


def test_copy_of_a_file_that_was_corrected_stays_out(landing):
    landing.load({"jan.csv": "id,n\n1,5\n2,999\n"})
    landing.load({"jan (1).csv": "id,n\n1,5\n2,999\n"})
    landing.load({"jan.csv": "id,n\n1,5\n2,9\n"})
    landing.load()
    assert landing.column("n") == [5, 9]
    assert "since been corrected" in landing.entry("jan (1).csv").message


def test_following_the_advice_to_keep_both_loads_the_days_that_were_held(landing):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    for day in range(3):
        landing.load({"export.csv": numbered_csv(day * 20, 20)})
    landing.configure(on_overwrite="keep_both")
    landing.load()
    assert (sorted(landing.column("id")), landing.plan()) == (list(range(60)), [])
    landing.destination.drop(landing.table)
    landing.act("reload")
    landing.load()
    assert sorted(landing.column("id")) == list(range(60))


def test_outer_folder_does_not_take_away_the_rows_of_one_that_has_expired(landing):
    landing.configure(delivery="folder")
    landing.load(
        {"a/x.csv": numbered_csv(0, 20), "a/_SUCCESS": "", "b/x.csv": numbered_csv(20, 20), "b/_SUCCESS": ""}
    )
    for key in ("a/x.csv", "a/_SUCCESS"):
        landing.delete(key)
    landing.load({"_SUCCESS": ""})
    assert "no row in common" in landing.entry("").message
    assert len(landing.rows()) == 40


def test_folder_copied_in_key_order_is_held_until_it_is_accepted(landing):
    landing.configure(delivery="folder")
    landing.put_at(0, "d/_SUCCESS", "")
    landing.put_at(0, "d/part-0.csv", numbered_csv(0, 1))
    landing.load()
    landing.put_at(3, "d/part-1.csv", numbered_csv(1, 1))
    assert landing.load().exit_code == 65
    assert "newer than its _SUCCESS" in landing.held("d/")
    landing.act("accept", "d/")
    landing.load()
    assert (landing.column("id"), landing.plan()) == ([0, 1], [])
