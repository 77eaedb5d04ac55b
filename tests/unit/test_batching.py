from hypothesis import given
from hypothesis import strategies as st

from bucketload.config import Batching
from bucketload.pipeline.batching import FILE_COST, MB, divide

costs = st.lists(st.integers(FILE_COST, 20_000 * MB), max_size=60)
limits = st.builds(Batching, max_files=st.integers(1, 100), min_mb=st.integers(1, 1000))


@given(costs, limits, st.integers(1, 16), st.integers(1, 40))
def test_every_file_is_in_one_batch_within_the_limits(costs, limits, slots, max_batches):
    batches = divide(costs, limits, slots, max_batches)
    assert sorted(position for batch in batches for position in batch) == list(range(len(costs)))
    assert all(batches)
    assert len(batches) <= max_batches
    if len(costs) <= limits.max_files * max_batches:
        assert all(len(batch) <= limits.max_files for batch in batches)


@given(costs.filter(bool), st.integers(1, 16))
def test_batches_differ_by_at_most_one_file(costs, slots):
    loads = [sum(costs[position] for position in batch) for batch in divide(costs, Batching(), slots, 1024)]
    assert max(loads) - min(loads) <= max(costs)


def test_quiet_day_is_one_pod_and_a_backlog_fills_the_pool():
    assert len(divide([FILE_COST] * 50, Batching(), 8, 1024)) == 1
    assert len(divide([100 * MB] * 50, Batching(), 8, 1024)) == 8
