"""The pages, from a real API server with FAB's users. As in an existing Airflow, it has no bucketload setting."""

import csv
import html
import io
import re
from contextlib import ExitStack

import psycopg
import pytest

from bucketload.ledger import browsing
from sandbox.processes import free_port
from tests.airflow.ui_server import UiServer, form_token, hidden_fields
from tests.landing import Landing

SOURCES = {
    "sales": {},
    "payroll": {},
    "hostile": {"max_rejects": 100, "columns": {"n": "bigint"}},
    "retried": {},
    "skipped": {},
    "reloaded": {},
    "doubted": {},
    "misspelt": {"mode": "merge", "merge_key": "id", "delete_when": {"opp": "D"}},
    "many": {},
    "overdue": {"expect_every": "1s"},
    **{name: {} for name in ("named", "counted", "changing", "spelled", "stale", "retyped")},
    "awaited": {"delivery": "folder"},
    "restated": {"mode": "snapshot", "snapshot": {"per": "month"}, "delivery": "file"},
}
GOOD, BAD = "id,n\n1,5\n2,6\n", "id,n\n3,7\n4,seven\n"
DAG_FILE = """
from pathlib import Path
from bucketload_airflow.folder import build_dags  # for Airflow
from bucketload_airflow.settings import Settings

for folder, connection in {"sources": "warehouse", "down": "down", "unset": None}.items():
    settings = Settings(Path(__file__).parent / folder, runner="local", warehouse_conn_id=connection)
    globals().update(build_dags(settings))
"""


@pytest.fixture(scope="module")
def dags(tmp_path_factory):
    dags = tmp_path_factory.mktemp("ui-dags")
    (dags / "dags.py").write_text(DAG_FILE)
    for folder in ("sources", "down", "unset"):
        (dags / folder).mkdir()
    for name in ("down", "unset"):
        (dags / name / f"{name}.yaml").write_text("path: s3://elsewhere/")
    (dags / "sources" / "typo.yaml").write_text("path: s3://elsewhere/\n<b>tabel</b>: x")
    return dags


@pytest.fixture(scope="module")
def sources(postgres, moto, dags):
    url = postgres.create_database("ui_warehouse")
    with ExitStack() as cleanup:
        sources = {
            name: cleanup.enter_context(Landing(name, url, moto, dags / "sources")) for name in SOURCES
        }
        for name, settings in SOURCES.items():
            sources[name].configure(**settings)
        for name in ("sales", "payroll", "retried", "skipped", "reloaded", "overdue"):
            sources[name].load({"good.csv": GOOD})
        for name in ("sales", "payroll", "retried", "skipped"):
            sources[name].load({f"bad-{name}.csv": BAD})
        yield sources


@pytest.fixture(scope="module")
def server(postgres, dags, sources, tmp_path_factory):
    environment = {"AIRFLOW__CORE__DAGS_FOLDER": str(dags)}
    with UiServer(
        tmp_path_factory.mktemp("ui"), postgres.create_database("ui_airflow"), environment
    ) as server:
        password = re.search(r":(\w+)@", postgres.url())[1]
        login = {"conn_type": "postgres", "host": "127.0.0.1", "login": "postgres", "password": password}
        for name, port in {"warehouse": postgres.port, "down": free_port()}.items():
            connection = {"connection_id": name, "port": port, "schema": "ui_warehouse", **login}
            server.api("POST", "connections", json=connection)
        yield server


@pytest.fixture(scope="module")
def operator(server):
    return server.add_user("operator", "User")


@pytest.fixture(scope="module")
def viewer(server):
    return server.add_user("viewer", "Viewer")


@pytest.fixture(scope="module")
def sales_team(server):
    """May read and trigger one DAG."""
    dag = "DAG:bucketload_sales"
    server.add_role("Sales", [("can_read", dag), ("can_edit", dag), ("can_create", "DAG Runs")])
    return server.add_user("sales_team", "Sales")


def source_url(name):
    return f"/bucketload/dags/bucketload_{name}"


def file_url(landing, key):
    return f"{source_url(landing.name)}/files/{landing.entry(key).id}"


def text_of(page, status=200):
    assert page.status_code == status, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text.partition("</nav>")[2])).split())


def names_in(page):
    assert page.status_code == 200, page.text
    return re.findall(r'class="name" href="[^"]+">(?:in/)?([^<]+)', page.text)


def act(client, url, action, **fields):
    return client.post(f"{url}/{action}", data=hidden_fields(client.get(url)) | fields)


def runs_started_by(server, name):
    return [
        run["triggering_user_name"]
        for run in server.api("GET", f"dags/bucketload_{name}/dagRuns")["dag_runs"]
    ]


def test_airflow_shows_the_pages_in_its_nav_and_as_tabs(server):
    (plugin,) = (it for it in server.api("GET", "plugins")["plugins"] if it["name"] == "bucketload")
    assert {view["destination"] for view in plugin["external_views"]} == {"nav", "dag", "dag_run"}


def test_every_route_needs_the_login(server, sources):
    file = file_url(sources["sales"], "bad-sales.csv")
    source = source_url("sales")
    with server.visitor() as visitor:
        for url in (
            "/bucketload/",
            "/bucketload/files",
            source,
            f"{source}/run",
            file,
            f"{file}/rejects.csv",
        ):
            assert "You are not logged in" in text_of(visitor.get(url), 401)
        for url in (f"{file}/skip", f"{source}/retry"):
            assert visitor.post(url).status_code == 401
        assert visitor.get("/bucketload/openapi.json").status_code == 404


def test_a_held_file_stays_flagged_after_a_green_run_and_its_page_says_why(viewer, sources):
    assert sources["sales"].load({"later.csv": "id,n\n9,9\n"}).exit_code == 0
    overview = viewer.get("/bucketload/", params={"q": "sales"})
    assert "sales raw.sales · append 1 held" in text_of(overview)
    assert "Rows today 3" in text_of(overview)
    url = file_url(sources["sales"], "bad-sales.csv")
    assert url in overview.text
    assert "line 3, column n: 'seven' does not fit bigint" in text_of(viewer.get(url))


def test_the_overview_puts_trouble_first(server, viewer):
    server.wait_until(
        lambda: "Late" in text_of(viewer.get("/bucketload/")), "a source to be late", timeout=30
    )
    page = viewer.get("/bucketload/", params={"show": "attention"})
    listed = [name for name in names_in(page) if not name.endswith(".csv")]
    assert listed[0] == "typo" and listed[-3:] == ["overdue", "down", "unset"] and "many" not in listed
    assert "typo.yaml: <b>tabel</b>: unknown key" in text_of(page)
    assert "unknown key" in text_of(viewer.get(source_url("typo")))
    assert f'href="{source_url("overdue")}">Late' in page.text
    assert "No new file has loaded within 1s" in text_of(viewer.get(source_url("overdue")))


def test_a_failed_run_is_flagged_with_a_link_to_it(server, viewer):
    run = server.trigger("bucketload_overdue", "went-wrong")
    server.api("PATCH", run.path, json={"state": "failed"})
    assert '/dags/bucketload_overdue/runs/went-wrong">Last run failed' in viewer.get("/bucketload/").text


@pytest.mark.parametrize(
    ("name", "explanation"),
    [("down", "cannot reach the warehouse"), ("unset", "set BUCKETLOAD_WAREHOUSE_URL")],
)
def test_a_page_explains_a_warehouse_that_it_cannot_read(viewer, name, explanation):
    assert explanation in text_of(viewer.get("/bucketload/"))
    assert explanation in text_of(viewer.get(source_url(name)))
    assert explanation in text_of(viewer.get(f"{source_url(name)}/files/1"), 503)


def test_a_viewer_changes_nothing(viewer, sources):
    url = file_url(sources["sales"], "bad-sales.csv")
    assert 'method="post"' not in viewer.get(url).text + viewer.get(source_url("sales")).text
    assert viewer.post(f"{url}/skip").status_code == 403
    assert sources["sales"].held("bad-sales.csv")


def test_a_token_for_one_dag_gives_no_right_to_another(server, sources):
    rights = [("can_read", "DAGs"), ("can_edit", "DAG:bucketload_sales"), ("can_create", "DAG Runs")]
    server.add_role("Reads all", rights)
    client = server.add_user("reads_all", "Reads all")
    token = {"token": form_token(client.get(file_url(sources["sales"], "bad-sales.csv")))}
    for url in (file_url(sources["payroll"], "bad-payroll.csv") + "/skip", source_url("payroll") + "/retry"):
        assert "may trigger this DAG" in text_of(client.post(url, data=token), 403)
    assert sources["payroll"].held("bad-payroll.csv")


def test_nobody_sees_a_source_whose_dag_they_may_not_read(sales_team, sources):
    for url in ("/bucketload/", "/bucketload/files", "/bucketload/files?state=held&q=bad"):
        page = sales_team.get(url)
        assert "bad-sales.csv" in text_of(page)
        assert not re.search("payroll|typo|cannot reach", page.text)

    secret = sources["payroll"].entry("bad-payroll.csv").id
    token = {"token": form_token(sales_team.get(source_url("sales")))}
    for guess in (f"{source_url('payroll')}/files/{secret}", f"{source_url('sales')}/files/{secret}"):
        assert sales_team.get(guess).status_code == 404
        assert sales_team.get(f"{guess}/rejects.csv").status_code == 404
        assert sales_team.post(f"{guess}/skip", data=token).status_code == 404
    for url in (source_url("{}"), source_url("{}") + "/run", "/bucketload/files?dag_id=bucketload_{}"):
        hidden, absent = (text_of(sales_team.get(url.format(name)), 404) for name in ("payroll", "nothing"))
        assert hidden == absent
    assert sources["payroll"].held("bad-payroll.csv")


def test_a_write_needs_its_own_users_token(operator, sales_team, sources):
    url = file_url(sources["sales"], "bad-sales.csv")
    for form in ({}, {"token": "made up"}, {"token": form_token(sales_team.get(url))}):
        for target in (f"{url}/skip", f"{source_url('sales')}/retry"):
            assert "came from another site" in text_of(operator.post(target, data=form), 403)
    assert operator.get(f"{url}/skip").status_code == 405
    assert sources["sales"].held("bad-sales.csv")


def test_retry_records_who_and_starts_a_run_whose_tab_and_log_the_file_has(server, operator, sources):
    landing = sources["retried"]
    url = file_url(landing, "bad-retried.csv")
    assert "Retry by operator" in text_of(act(operator, url, "retry"))
    assert landing.entry("bad-retried.csv").state == "pending"
    assert runs_started_by(server, "retried") == ["operator"]

    (run,) = server.runs("bucketload_retried")
    (batch,) = landing.plan(f"{run.id}/token")
    landing.load_batch(batch)
    assert names_in(operator.get(f"{source_url('retried')}/run", params={"run_id": run.id})) == [
        "bad-retried.csv"
    ]
    assert f'"/{run.path.replace("dagRuns", "runs")}/tasks/load/mapped/0"' in operator.get(url).text

    assert "Backlog 1 file" in text_of(act(operator, source_url("retried"), "retry"))
    assert runs_started_by(server, "retried") == ["operator"], "the queued run will do"


def test_skip_gives_up_once(operator, sources):
    url = file_url(sources["skipped"], "bad-skipped.csv")
    assert "skipped by operator" in text_of(act(operator, url, "skip"))
    assert sources["skipped"].entry("bad-skipped.csv").state == "ignored"
    assert "Nothing was changed" in text_of(act(operator, url, "accept"), 409)


def test_reload_leads_to_the_new_version(server, operator, sources):
    landing = sources["reloaded"]
    first = file_url(landing, "good.csv")
    assert "n added as bigint" in text_of(operator.get(first))
    page = act(operator, first, "reload")
    assert page.url.path == file_url(landing, "good.csv") != first
    assert "Reload by operator" in text_of(page)
    assert runs_started_by(server, "reloaded") == ["operator"]
    landing.load()
    assert "See the newest version , which is loaded" in text_of(operator.get(first))
    assert landing.rows() == [(1, 5), (2, 6)]


def test_accept_is_offered_only_for_a_doubt_and_reload_never_for_another_version(operator, sources):
    landing = sources["doubted"]
    landing.load({"good.csv": GOOD})
    loaded = file_url(landing, "good.csv")
    landing.load({"copy.csv": GOOD, "good.csv": BAD})
    assert "Accept" not in text_of(operator.get(file_url(landing, "good.csv")))
    assert "S3 has another version" in text_of(act(operator, loaded, "reload"), 409)
    assert "Reload…" not in text_of(operator.get(loaded))
    assert "Accept" in text_of(operator.get(file_url(landing, "copy.csv")))
    assert "Accept by operator" in text_of(act(operator, file_url(landing, "copy.csv"), "accept"))
    assert landing.load().rows == 2


def test_a_deletion_column_that_no_file_has_is_flagged(viewer, sources):
    sources["misspelt"].load({"a.csv": "id,op\n1,D\n"})
    assert "Warning" in text_of(viewer.get("/bucketload/", params={"q": "misspelt", "show": "attention"}))
    assert "no file has had the delete_when column opp" in text_of(viewer.get(source_url("misspelt")))


def test_keys_and_cells_are_text_and_rejects_hold_no_formula(viewer, sources):
    landing, tag = sources["hostile"], "<img src=x onerror=alert(1)>"
    key = f"\"'>{tag}{{{{ 7*7 }}}}\u202e.csv"
    cells = [f"`{tag}`", "=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "a;=1+1", "\t=1"]
    landing.load({key: "n,note\n1,fine\n" + "".join(f"{cell},x\n" for cell in cells)})
    url = file_url(landing, key)
    for page in (viewer.get(url), viewer.get("/bucketload/files", params={"q": f"\"'>{tag}"})):
        assert f"{tag}{{{{ 7*7 }}}}\\u202e.csv" in text_of(page)
        assert "<img" not in page.text
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")

    download = viewer.get(f"{url}/rejects.csv")
    assert download.headers["Content-Disposition"].startswith("attachment")
    raws = [row["raw"] for row in csv.DictReader(io.StringIO(download.content.decode("utf-8-sig")))]
    defused = [f"`{tag}`", "'=1+1", "'+SUM(A1)", "'-2+3", "'@cmd", "' =1", "a;'=1+1", "\t'=1"]
    assert [raw.rstrip("\n") for raw in raws] == [f"{cell},x" for cell in defused]


def test_files_are_searched_filtered_and_paged(viewer, sources, monkeypatch):
    landing = sources["many"]
    keys = [f"day_{number:02}.csv" for number in range(60)]
    for key in (*keys, "dayX00.csv"):
        landing.put(key, "")
    landing.plan()

    def search(**filters):
        return viewer.get("/bucketload/files", params={"dag_id": "bucketload_many", **filters})

    first = search(q="DAY_", state="pending")
    second = viewer.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert sorted(names_in(first) + names_in(second)) == keys
    assert 'rel="next"' not in second.text and "51 to 60 of 60" in text_of(second)
    back = viewer.get(html.unescape(re.search(r'rel="prev" href="([^"]+)"', second.text)[1]))
    assert names_in(back) == names_in(first)
    assert "Waiting for a run" in text_of(viewer.get(source_url("many")))
    assert names_in(search(q="day*59")) == ["day_59.csv"]
    assert "No file matches" in text_of(search(state="held"))
    for nonsense in ({"state": "odd"}, {"before": 2**70}, {"q": "\0"}):
        assert "not valid" in text_of(search(**nonsense), 400)

    monkeypatch.setattr(browsing, "RECENT_ENTRIES", 5)
    old = landing.ledger.run(browsing.find, browsing.Search(["many"], text="day_0"), 3)
    assert [file.uri for file in old] == [landing.uri(f"day_0{number}.csv") for number in (9, 8, 7)]


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        ("Cre\u0300me.csv", "Crème"),
        ("brûlée.csv", "bru\u0302le\u0301e"),
        ("ÉTÉ.csv", "été"),
        ("two  spaces.csv", "two spaces"),
        ("no\xa0break.csv", "no break"),
        ("as\xa0shown.csv", r"as\xa0shown"),
        ("a+b (1)[2].csv", "A+B (1)[2]"),
    ],
)
def test_a_name_is_found_as_it_looks(viewer, sources, key, typed):
    sources["named"].put(key, "")
    sources["named"].plan()
    assert (
        len(names_in(viewer.get("/bucketload/files", params={"dag_id": "bucketload_named", "q": typed}))) == 1
    )


def test_rows_count_once_on_the_day_that_they_came(viewer, sources):
    landing = sources["counted"]

    def days():
        return re.search(
            r"Rows today (\d+) (\d+) yesterday", text_of(viewer.get(source_url("counted")))
        ).groups()

    landing.load({"a.csv": "n\n" + "0\n" * 100})
    landing.load({"a.csv": "n\n0\n" + "1\n" * 6})
    landing.act("reload")
    landing.load()
    assert days() == ("7", "0")
    a_day_ago = "settled_at = settled_at - interval '1d', replaced_at = replaced_at - interval '1d'"
    landing.sql(f"update bucketload.entries set {a_day_ago} where source = 'counted'")
    landing.act("reload")
    landing.load()
    assert days() == ("0", "7")
    landing.load({"a.csv": "n\n2\n3\n"})
    assert days() == ("2", "7")
    landing.act("restore", "a.csv")
    assert days() == ("0", "7")


def test_a_source_shows_its_table_its_settings_and_an_unusual_day(viewer, sources):
    landing = sources["spelled"]
    for day in range(8, 0, -1):
        landing.load({f"{day}.csv": "sold;price\n" + f"25/01/2031;{day},50\n" * (2 if day == 2 else 40)})
        move = "update bucketload.entries set settled_at = now() - %s * interval '1d' where id = %s"
        landing.sql(move, day, landing.entry(f"{day}.csv").id)
    text = text_of(viewer.get(source_url("spelled")))
    assert "raw.spelled in PostgreSQL" in text
    assert "sold date inferred the day comes first price numeric inferred a comma is the decimal mark" in text
    assert "price added as numeric by file" in text and "path: s3://spelled/in/" in text
    assert re.findall("had far (.*?) rows than usual: (.*?)[.]", text) == [("fewer", "2, against 40")]


def test_a_page_that_is_out_of_date_changes_nothing(operator, sources):
    landing = sources["stale"]
    landing.load({"a.csv": GOOD})
    url = file_url(landing, "a.csv")
    seen = hidden_fields(operator.get(url))
    first, second = (operator.post(f"{url}/reload", data=seen) for _ in range(2))
    assert first.url == second.url and len(landing.entries()) == 2
    assert "no longer as its page showed it" in text_of(operator.post(f"{url}/unload", data=seen), 409)
    assert landing.sql("select id from bucketload.requests") == []


def test_a_broken_or_renamed_source_keeps_its_files(server, viewer, sources):
    landing = sources["changing"]
    landing.load({"good.csv": GOOD})
    landing.load({"held.csv": BAD})
    url, settings = file_url(landing, "held.csv"), landing.source_file.read_text()

    def parse_again_and_look_at(name):
        server.run_commands("dags reserialize")
        overview = viewer.get("/bucketload/", params={"q": "changing"})
        assert "Held files 1" in text_of(overview) and "Rows today 2" in text_of(overview)
        found = viewer.get("/bucketload/files", params={"q": "changing/in/good"})
        (link,) = re.findall(r'class="name" href="([^"]+)"', found.text)
        assert link.startswith(f"{source_url(name)}/") and "2 rows loaded" in text_of(viewer.get(link))
        assert "does not fit bigint" in text_of(viewer.get(url))

    landing.source_file.write_text("path: [")
    parse_again_and_look_at("changing")
    landing.source_file.unlink()
    landing.source_file.with_stem("changed").write_text(f"{settings}table: raw.changing\n")
    with psycopg.connect(server.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"]) as metadata:
        metadata.execute("update dag set is_stale = true where dag_id = 'bucketload_changing'")
    parse_again_and_look_at("changed")


def test_a_new_type_for_the_whole_table_is_shown_and_must_be_tried_first(operator, sources):
    landing = sources["retyped"]
    landing.load({"good.csv": GOOD})
    landing.load({"bad.csv": BAD})
    url, warning = file_url(landing, "bad.csv"), "from bigint to text, for the whole table and for good"
    assert warning in text_of(operator.get(url))
    assert "Press Try first" in text_of(act(operator, url, "fix", settings="columns: {n: text}"), 409)
    assert landing.held("bad.csv")


def test_the_page_of_a_waiting_folder_follows_it_once_it_is_complete(operator, sources):
    landing = sources["awaited"]
    landing.load({"day/part-0.csv": GOOD})
    page = operator.get(file_url(landing, "day/"))
    assert "waiting for a _SUCCESS" in text_of(page) and "Reload" not in text_of(page)
    landing.load({"day/_SUCCESS": ""})
    assert "2 rows loaded" in text_of(operator.get(page.url))


def test_restated_periods_count_once(viewer, sources):
    landing = sources["restated"]
    for day in (1, 2, 3):
        landing.put_at(day, f"{day}.csv", f"month,n\n0,{day}\n0,{day}\n{day},0\n")
        landing.load()
    assert f"Rows today {len(landing.rows())} " in text_of(viewer.get(source_url("restated")))
    assert "Newer deliveries have since replaced 2" in text_of(viewer.get(file_url(landing, "1.csv")))
