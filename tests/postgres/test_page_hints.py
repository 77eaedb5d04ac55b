"""A correction looks for its old rows in the pages that they went into."""

from sandbox.processes import wait_until

PAGES = 4000


def test_rows_are_replaced_wherever_they_have_moved(landing):
    landing.load({"a.csv": "id\n1\n2\n"})
    landing.sql(
        "update bucketload.page_hints set pages = '[90000,90001]' where file_id = %s",
        landing.entry("a.csv").id,
    )
    landing.load({"a.csv": "id\n3\n"})
    assert landing.column("id") == [3]


def wide_rows(start, count):
    """With a fillfactor of 10, each fills a page."""
    return "id,v\n" + "".join(f"{id},{'x' * 500}\n" for id in range(start, start + count))


def test_correction_reads_only_the_pages_near_its_rows(landing):
    def load_and_count_pages(inserted):
        """A session reports its counts as it ends."""
        query = """
            select n_tup_ins, heap_blks_read + heap_blks_hit as pages
            from pg_stat_user_tables join pg_statio_user_tables using (relid) where relid = '{table}'::regclass
        """
        assert landing.command("load", landing.source_file).returncode == 0
        wait_until(lambda: landing.sql(query)[0].n_tup_ins == inserted, "the loader's counts", interval=0.01)
        return landing.sql(query)[0].pages

    landing.sql("create table {table} (id bigint, v text) with (fillfactor = 10, autovacuum_enabled = off)")
    landing.put("others.csv", wide_rows(0, PAGES))
    load_and_count_pages(PAGES)
    landing.put("a.csv", wide_rows(0, 30))
    before = load_and_count_pages(PAGES + 30)
    landing.put("a.csv", wide_rows(1, 30))
    assert load_and_count_pages(PAGES + 60) - before < PAGES / 2
    assert len(landing.replaced_rows()) == 1
