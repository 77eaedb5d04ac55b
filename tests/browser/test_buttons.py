"""Each button, pressed by somebody who has rights to some DAGs alone."""

from playwright.sync_api import expect

GOOD = "id,n\n1,5\n2,6\n"


def press(frame, name, warning=None, confirm=None):
    frame.get_by_text(f"{name}…", exact=True).click()
    if warning:
        expect(frame.locator("details[name][open]")).to_contain_text(warning)
    frame.get_by_role("button", name=confirm or name, exact=True).click()


def test_a_fix_is_tried_and_loaded_for_one_file(visit, frame, landings):
    landing = landings["fixed"]
    landing.load({"good.csv": "id,name,n\n1,Ann,5\n"})
    landing.load({"bad.csv": "id,name,n\n2,Zoë,6\n3,Bob,`many`\n".encode("cp1252")})
    visit(landing, landing.entry("bad.csv").id)
    editor, tried = frame.get_by_label("Settings"), frame.locator("#tried")
    expect(editor).to_have_value("csv:\n  encoding: cp1252\n")

    frame.get_by_role("button", name="Try", exact=True).click()
    expect(tried).to_contain_text("It would still be held")
    expect(tried).to_contain_text("'`many`' does not fit bigint")

    editor.fill("table: other")
    frame.get_by_role("button", name="Load with these settings").click()
    expect(frame.locator("#refusal")).to_contain_text("table cannot be set for one file")
    expect(editor).to_have_value("table: other")

    editor.fill("csv: {encoding: cp1252}\nmax_rejects: 1")
    frame.get_by_role("button", name="Try", exact=True).click()
    expect(tried).to_contain_text("It would load 1 row, and set 1 aside")
    expect(frame.get_by_label("Its first rows")).to_contain_text("Zoë")
    assert landing.held("bad.csv")

    frame.get_by_role("button", name="Load with these settings").click()
    expect(frame.locator("#outcome")).to_contain_text("1 row loaded into raw.fixed, and 1 set aside")
    expect(frame.locator("#own-settings")).to_contain_text("max_rejects: 1")
    expect(frame.locator("#people")).to_contain_text("Own settings by on_call")
    assert landing.column("name") == ["Ann", "Zoë"]

    press(frame, "Reload without its settings", "the file's present 1 row out")
    expect(frame.locator("#outcome")).to_contain_text("Held: raw.fixed still has what this file gave before")


def test_retry_follows_a_corrected_upload_and_two_clicks_count_once(visit, frame, landings):
    landing = landings["corrected"]
    landing.load({"a.csv": "id,n\n1,5\n2,6,7\n"})
    visit(landing, landing.entry("a.csv").id)
    landing.put("a.csv", GOOD)
    frame.get_by_role("button", name="Retry").dblclick()
    expect(frame.locator("#outcome")).to_contain_text("2 rows loaded")
    expect(frame.locator("#versions")).to_contain_text("It was held: line 3")

    frame.get_by_text("Reload…").click()
    frame.get_by_role("button", name="Reload", exact=True).dblclick()
    expect(frame.locator("#versions tbody tr")).to_have_count(3)
    expect(frame.locator("#outcome")).to_contain_text("2 rows loaded")
    assert [it.action for it in landing.audit()] == ["retry", "reload"]
    assert [it.state for it in landing.entries()] == ["replaced", "replaced", "loaded"]


def test_restore_and_unload_work_while_the_source_is_paused(airflow, visit, frame, landings):
    landing = landings["undone"]
    airflow.api("PATCH", "dags/bucketload_undone", json={"is_paused": True})
    landing.load({"a.csv": GOOD})
    landing.load({"a.csv": "id,n\n7,0\n8,0\n9,0\n"})
    good, wrong = (it.id for it in landing.entries())
    visit(landing, good)
    expect(frame.locator("#outcome")).to_contain_text("keeps its 2 rows")

    press(
        frame,
        "Restore",
        "present 3 rows out of raw.undone. Restore can undo that",
    )
    expect(frame.locator("#outcome")).to_contain_text("2 rows loaded")
    assert landing.rows() == [(1, 5), (2, 6)]

    press(frame, "Unload", "2 rows will leave raw.undone, and restore puts them back")
    expect(frame.locator("#outcome")).to_contain_text("Its rows were taken out")
    assert (landing.rows(), landing.audit()) == ([], [("restore", "on_call"), ("unload", "on_call")])

    frame.locator(f"#version-{wrong} a").first.click()
    expect(frame.locator("#outcome")).to_contain_text("An earlier version was restored in its place")


def test_unload_from_a_merge_counts_first_and_brings_older_rows_back(visit, frame, landings):
    landing = landings["merged"]
    landing.load({"1.csv": GOOD})
    landing.load({"2.csv": "id,n\n1,0\n"})
    visit(landing, landing.entry("2.csv").id)
    press(frame, "Unload", confirm="Count its rows")
    expect(frame.get_by_text("If you unload it")).to_be_visible()
    assert sorted(landing.rows()) == [(1, 0), (2, 6)]

    press(frame, "Unload", "1 row will leave raw.merged")
    expect(frame.get_by_text("Other files have loaded again")).to_be_visible()
    assert sorted(landing.rows()) == [(1, 5), (2, 6)]


def test_accept_skip_and_retry_all_on_a_phone(airflow, page, visit, frame, landings):
    landing = landings["doubted"]
    landing.load({"the original.csv": GOOD})
    landing.load({"copy.csv": GOOD, "another.csv": GOOD})
    page.set_viewport_size({"width": 390, "height": 800})
    try:
        visit(landing)
        frame.get_by_role("button", name="Retry all").click()
        airflow.wait_until(lambda: airflow.runs("bucketload_doubted"), "its run")[0].wait()
        expect(frame.get_by_role("link", name="2 held")).to_be_visible()
        frame.locator(f"#held-{landing.entry('copy.csv').id} a.name").click()
        expect(frame.locator("#outcome").get_by_role("link", name="the original.csv")).to_be_visible()
        frame.get_by_text("Accept…").click()
        assert frame.locator("details[open] form").evaluate(
            "it => it.getBoundingClientRect().left >= 0 && it.getBoundingClientRect().right <= innerWidth"
        )
        frame.get_by_role("button", name="Accept").click()
        expect(frame.locator("#outcome")).to_contain_text("2 rows loaded")
    finally:
        page.set_viewport_size({"width": 1360, "height": 860})

    visit(landing, landing.entry("another.csv").id)
    press(frame, "Skip")
    expect(frame.locator("#outcome")).to_contain_text(
        "skipped by on_call. It was held: it has the same bytes"
    )
    expect(frame.locator("#outcome")).not_to_contain_text("accept it")


def test_a_source_that_may_only_be_read_has_no_button(visit, frame, landings):
    landing = landings["others"]
    landing.load({"a.csv": "id,n\n1,5\n2,6,7\n"})
    visit(landing, landing.entry("a.csv").id)
    expect(frame.locator("#outcome")).to_contain_text("you need the right to trigger its DAG")
    expect(frame.locator("button, textarea")).to_have_count(0)
