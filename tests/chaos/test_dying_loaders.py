"""A file that keeps killing its loader is isolated and then held. No other file takes the blame."""

import signal
import threading
from contextlib import ExitStack

import pytest

from bucketload.pipeline.load import MAX_ATTEMPTS
from sandbox.postgres_proxy import Moment
from sandbox.s3_proxy import S3Proxy
from tests.chaos.gate import Gate
from tests.chaos.launcher import launch
from tests.chaos.patches import die_on_reading_the_killer


@pytest.mark.parametrize(
    "table_exists", [True, False]
)  # A new table's types take in a sample of other files.
def test_file_that_keeps_killing_its_loader_is_held_and_the_others_load(landing, table_exists):
    landing.put("0.csv", "id\n0\n")
    if table_exists:
        landing.load()
    for key in ("1.csv", "2 killer.csv", "3.csv"):
        landing.put(key, f"id\n{key[0]}\n")
    (batch,) = landing.plan()

    exit_codes = []
    for _ in range(MAX_ATTEMPTS + 1):
        with launch(landing, "load-batch", batch.id, patches=[die_on_reading_the_killer]) as loader:
            exit_codes.append(loader.wait())
    assert exit_codes == [-signal.SIGKILL] * MAX_ATTEMPTS + [65]
    assert "the loader died 4 times" in landing.held("2 killer.csv")
    assert sorted(landing.column("id")) == [0, 1, 3]

    with launch(landing, "retry", landing.source_file) as with_more_memory:
        assert with_more_memory.wait() == 0, with_more_memory
    assert sorted(landing.column("id")) == [0, 1, 2, 3]


def test_twins_that_start_together_count_as_one_attempt(landing):
    landing.put("a.csv", "id\n1\n")
    (batch,) = landing.plan()
    with ExitStack() as stack:
        gates = [
            stack.enter_context(Gate(landing.url, Moment.COMMIT, Moment.BEGIN)) for _ in range(MAX_ATTEMPTS)
        ]
        downloading = threading.Barrier(MAX_ATTEMPTS)

        def wait_for_the_others(request):
            downloading.wait(120)

        s3 = stack.enter_context(S3Proxy(landing.server.endpoint, wait_for_the_others))
        for gate in gates:
            stack.enter_context(
                launch(landing, "load-batch", batch.id, url=gate.url, AWS_ENDPOINT_URL=s3.endpoint)
            )
        for gate in gates:
            gate.wait_for_arrival()
        assert landing.load_batch(batch).exit_code == 0
    assert landing.column("id") == [1]
