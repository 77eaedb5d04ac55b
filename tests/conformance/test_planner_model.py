"""Whatever happens to the bucket, and in whatever order batches run, the table ends as the files' rows."""

from hypothesis import given, settings
from hypothesis import strategies as st

steps = st.one_of(
    st.tuples(st.just("put"), st.sampled_from("abc"), st.integers(1, 3)),
    st.tuples(st.just("plan")),
    st.tuples(st.just("load"), st.integers(0, 20)),
)


@settings(max_examples=settings.default.max_examples // 4)
@given(st.lists(steps, min_size=5, max_size=20))
def test_table_is_the_newest_version_of_every_file(new_landing, steps):
    with new_landing() as landing:
        landing.configure(batch={"max_files": 1})
        newest, batches = {}, []
        for step, *details in steps:
            if step == "put":
                name, version = details
                landing.put(f"{name}.csv", "name,version\n" + f"{name},{version}\n" * version)
                newest[name] = version
            elif step == "plan":
                batches += landing.plan()
            elif batches:
                landing.load_batch(batches[details[0] % len(batches)])
            rows = landing.rows()
            assert all(rows.count(row) == row[1] for row in rows), "a file is there whole, and once"
            assert len(set(rows)) == len(dict(rows)), "a file is there in one version"
        landing.load()
        assert set(landing.rows()) == set(newest.items())
        assert not {"pending", "held"} & {entry.state for entry in landing.entries()}
