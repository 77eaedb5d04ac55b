"""Someone on call finds a held file and puts it right, in a real browser."""

import re

from playwright.sync_api import expect

from tests.chromium import logged_in

SOURCES = {"on_call": {"columns": {"quantity": "bigint"}, "pod": {"service_account": "vendor"}}}


def test_a_held_file_is_found_explained_and_put_right(airflow, landings, warehouse, loader_pods):
    landing = landings["on_call"]
    landing.drop({"today.csv": b"id,quantity\n1,5\n2,<b>two</b>\n"})
    run = airflow.trigger(landing.dag_id)

    with logged_in(airflow) as page:
        assert run.wait() == "failed"
        frame = page.frame_locator("iframe")

        page.get_by_role("link", name="Loads", exact=True).click()
        frame.locator(f"a[href*='{landing.dag_id}/files/']").click()
        expect(frame.locator("#outcome")).to_contain_text("line 3, column quantity: '<b>two</b>'")

        frame.get_by_label("Settings").fill("max_rejects: 1")
        frame.get_by_role("button", name="Try", exact=True).click()

        # Meanwhile: it follows Airflow's theme.
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            expect(frame.locator("html")).to_have_attribute("data-theme", theme)

        expect(frame.locator("#tried")).to_contain_text("It would load 1 row, and set 1 aside")
        (trying,) = [it for it in loader_pods.started() if it["metadata"]["name"].startswith("answer-")]
        assert trying["spec"]["serviceAccountName"] == "vendor"
        frame.get_by_role("button", name="Load with these settings").click()
        expect(frame.locator("#outcome")).to_contain_text(f"1 row loaded into {landing.table}")
        assert warehouse.execute(f"SELECT sum(quantity) FROM {landing.table}").fetchone() == (5,)

        frame.get_by_role("link", name="Task log").click()
        expect(page).to_have_url(re.compile("/tasks/load/mapped/0$"))
        expect(page.locator("iframe")).to_have_count(0)

        run_page = page.url.partition("/tasks/")[0]
        for address in (run_page, f"/dags/{landing.dag_id}"):
            page.goto(address)
            page.get_by_role("link", name="Files", exact=True).click()
            expect(frame.get_by_role("row").filter(has_text="Loaded")).to_contain_text("today.csv")


def test_viewers_and_users_may_see_the_links(release):
    query = """
        SELECT role.name FROM ab_role role
        JOIN ab_permission_view_role ON role_id = role.id
        JOIN ab_permission_view permission ON permission.id = permission_view_id
        JOIN ab_view_menu resource ON resource.id = view_menu_id WHERE resource.name = 'Plugins'
    """
    assert {"Viewer", "User"} <= set(release.as_superuser("airflow", query).split())
