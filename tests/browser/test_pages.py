"""The pages inside Airflow's own: its switch, its trigger form, its history and its tasks."""

import pytest
from playwright.sync_api import expect

GOOD = "id,n\n1,5\n2,6\n"


def test_the_tab_follows_the_pause_switch_and_a_paused_source_says_what_would_load(
    page, visit, frame, landings
):
    landing = landings["paused"]
    landing.put("a.csv", GOOD)
    visit(landing)
    page.get_by_test_id("toggle-pause").click()
    expect(frame.get_by_text("The DAG is paused")).to_be_visible()
    expect(frame.locator("#backlog")).to_contain_text("Unknown")

    frame.get_by_role("button", name="What would load?").click()
    frame.get_by_text("1 file would load").click()
    expect(frame.locator("#dry-run")).to_contain_text(landing.uri("a.csv"))
    assert landing.entries() == []

    page.get_by_test_id("toggle-pause").click()
    expect(frame.get_by_text("The DAG is paused")).to_have_count(0)


def test_the_trigger_form_takes_names_as_they_are_shown(airflow, page, frame, landings):
    landing = landings["formed"]
    landing.load({"jan.csv": GOOD, "feb.csv": "id,n\n3,7\n"})

    def trigger(*lines, is_dry=False):
        earlier = {it.id for it in airflow.runs("bucketload_formed")}
        page.goto("/dags/bucketload_formed")
        page.get_by_test_id("trigger-dag-button").click()
        page.locator("textarea[name=element_reload]").fill("\n".join(lines))
        if is_dry:
            page.locator("label:has(input[name=element_dry_run])").click()
        page.get_by_test_id("trigger-dag-submit").click()
        (run,) = airflow.wait_until(
            lambda: [it for it in airflow.runs("bucketload_formed") if it.id not in earlier], "the run"
        )
        page.goto(f"/{run.path.replace('dagRuns', 'runs')}/plugin/run-files")
        return run

    assert trigger("in/jan.csv", "mar.csv").wait() == "failed"
    expect(frame.get_by_text("This run could not plan")).to_be_visible()
    assert trigger("in/jan.csv", is_dry=True).wait() == "success"
    expect(frame.get_by_text("This was a dry run")).to_contain_text("1 would reload")
    frame.get_by_role("link", name="See all of").click()
    expect(frame.get_by_role("link", name="Last run failed")).to_be_visible()
    assert landing.audit() == []

    trigger("in/jan.csv", "feb.csv ")
    expect(frame.locator(".badge.loaded")).to_have_count(2)


@pytest.mark.parametrize("name", ["browsed", "tabbed"])
def test_search_page_and_focus_survive_back_reload_and_refresh(page, visit, frame, landings, name):
    landing = landings[name]
    for number in range(110):
        landing.put(f"day {number}.pdf" if number else "a.csv", GOOD)
    landing.plan()
    if name == "tabbed":
        visit(landing)
    else:
        page.goto("/plugin/loads")
        frame.get_by_role("link", name=name, exact=True).click()
    search, state, pager = (frame.get_by_label(it, exact=True) for it in ("Search files", "State", "Pages"))
    search.fill("day")
    search.press("Enter")
    expect(pager).to_contain_text("1 to 50 of 109")
    pager.get_by_text("Older").click()
    expect(pager).to_contain_text("51 to 100 of 109")

    page.reload()
    expect(pager).to_contain_text("51 to 100 of 109")
    expect(search).to_have_value("day")
    state.select_option("held")
    expect(frame.get_by_text("No file matches")).to_be_visible()
    page.evaluate("history.back()")
    expect(pager).to_contain_text("51 to 100 of 109")
    expect(state).to_have_value("")
    page.evaluate("history.back()")
    expect(pager).to_contain_text("1 to 50 of 109")

    page.get_by_role("link", name="Loads", exact=True).click()
    expect(frame.get_by_label("Search sources")).to_be_visible()
    page.evaluate("history.back()")
    expect(pager).to_contain_text("1 to 50 of 109")

    link = frame.locator("#files a.name").nth(3)
    focused = link.inner_text()
    link.focus()
    landing.put("day after.pdf", GOOD)
    landing.plan()
    expect(pager).to_contain_text("1 to 50 of 110")
    expect(frame.locator(":focus")).to_have_text(focused)

    for width in (800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert frame.locator("html").evaluate("it => it.scrollWidth <= it.clientWidth"), width
    page.set_viewport_size({"width": 1360, "height": 860})


def test_a_batch_that_waits_for_its_retry_keeps_its_label(airflow, landings):
    landing = landings["stumbling"]
    landing.load({"a.csv": GOOD})
    landing.sql("""
        create function raw.stumble() returns trigger language plpgsql
        as $$ begin raise 'not now' using errcode = 'cannot_connect_now'; end $$;
        create trigger stumble before insert on {table} execute function raw.stumble()
    """)
    landing.put("b.csv", "id,n\n3,7\n")
    run = airflow.trigger("bucketload_stumbling")
    (batch,) = airflow.wait_until(
        lambda: [it for it in run.batches() if it["state"] == "up_for_retry"], "a retry"
    )
    assert batch["rendered_map_index"].startswith("batch 1 of 1")
    landing.sql("drop trigger stumble on {table}")
