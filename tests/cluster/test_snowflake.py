"""Real pods load one Snowflake table at once, in the emulator. Looking at it in the UI costs nothing."""

import json

from playwright.sync_api import expect

from tests.chromium import logged_in
from tests.destinations.snowflake import log_in

FILES, BATCHES = 40, 2
SOURCES = {"snow": {"destination": "snow", "batch": {"max_files": FILES // BATCHES}}}


def test_pods_load_with_a_key_from_a_secret(landings, airflow, snowflake, loader_pods):
    landing = landings["snow"]
    landing.drop({f"{file}.csv": f"Order ID\n{file}\n".encode() for file in range(FILES)})
    run = airflow.trigger(landing.dag_id)
    assert (run.wait(), len(run.batches())) == ("success", BATCHES)
    with log_in(snowflake.connection) as session:
        rows = session.cursor().execute(f"select order_id from {landing.table} order by 1").fetchall()
    assert rows == [(file,) for file in range(FILES)]
    assert snowflake.private_key[100:120] not in json.dumps(loader_pods.started())

    logins = len(snowflake.report()["logins"])
    idle = airflow.trigger(landing.dag_id)
    with logged_in(airflow) as page:
        page.goto(f"/dags/{landing.dag_id}")
        page.get_by_role("link", name="Files", exact=True).click()
        frame = page.frame_locator("iframe")
        frame.get_by_role("link", name="39.csv").first.click()
        expect(frame.get_by_role("status")).to_contain_text(f"1 row loaded into snow.{landing.table}")
    assert (idle.wait(), len(snowflake.report()["logins"])) == ("success", logins)
