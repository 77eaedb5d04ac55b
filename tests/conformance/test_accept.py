"""`accept` overrules one doubt about one version."""

from tests.files import numbered_csv


def test_accept_is_only_for_a_doubt(landing):
    landing.load({"a.csv": "n\n1\n2,3\n"})
    refused = landing.command("accept", landing.source_file, "a.csv")
    assert (refused.returncode, "doubt" in refused.stderr) == (1, True)
    landing.configure(max_rejects=1)
    landing.load()
    landing.load({"copy.csv": "n\n1\n2,3\n"})
    assert "same bytes" in landing.held("copy.csv")


def test_accepted_duplicate_is_an_original_to_the_next(landing):
    landing.load({"a.csv": "n\n1\n", "copy.csv": "n\n1\n"})
    landing.act("accept", "copy.csv")
    landing.load({"a.csv": "n\n2\n"})
    landing.load({"third.csv": "n\n1\n"})
    assert "copy.csv" in landing.held("third.csv")


def test_accept_of_a_bad_row_does_not_let_a_small_dump_through(landing):
    landing.configure(mode="snapshot")
    landing.load({"2031-01-01.csv": numbered_csv(0, 10)})
    landing.load({"2031-01-02.csv": numbered_csv(0, 1) + "bad\n"})
    assert landing.act("accept", "2031-01-02.csv") == []
    landing.configure(mode="snapshot", max_rejects=1)
    landing.load()
    assert "under 50%" in landing.held("2031-01-02.csv")


def test_accept_overrules_one_doubt_at_a_time(landing):
    landing.load({"a.csv": numbered_csv(0, 20), "b.csv": numbered_csv(50, 20)})
    landing.load({"a.csv": numbered_csv(50, 20)})
    for doubt in ("same bytes", "no row in common"):
        assert doubt in landing.entry("a.csv").message
        landing.act("accept", "a.csv")
        landing.load()
    assert landing.entry("a.csv").state == "loaded"


def test_accepted_duplicate_loads_and_does_not_displace_its_original(landing):
    landing.load({"a.csv": "n\n1\n", "copy.csv": "n\n1\n"})
    assert landing.command("accept", landing.source_file, "copy.csv").returncode == 0
    for _ in range(2):
        landing.act("reload", "a.csv")
        assert landing.load().exit_code == 0
    assert landing.column("n") == [1, 1]
