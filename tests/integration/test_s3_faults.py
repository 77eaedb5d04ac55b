"""S3 as it is. Errors that may pass are retried with backoff, and errors that will not are not."""

import gzip
import os
from collections import Counter
from types import SimpleNamespace
from unittest import mock

import pytest
from botocore.config import Config

from bucketload.errors import ConfigError, TransientError, retrying
from bucketload.pipeline import commit
from bucketload.storage import s3
from sandbox import seaweedfs
from sandbox.processes import free_port
from sandbox.s3_proxy import Break, Refusal, S3Proxy
from tests.chaos.launcher import launch
from tests.chaos.servers import skip_without
from tests.files import parquet
from tests.landing import Landing

ALWAYS = 1000
ATTEMPTS = len(retrying.PAUSES) + 1
LISTING, LATER_PAGE = "a listing", "a later page of a listing"
DENIED, EXPIRED = Refusal(403, "AccessDenied"), Refusal(400, "ExpiredToken")
PASSING = [
    *(Refusal(503, "SlowDown"), Refusal(500, "InternalError"), Refusal(400, "RequestTimeout")),
    *(EXPIRED, Break.CUT_SHORT, Refusal(400, "ThrottlingException"), Refusal(400, "KMS.ThrottlingException")),
]


class Trouble:
    """Between the loader and S3. A subject is a file's name, `LISTING` or `LATER_PAGE`."""

    def __init__(self):
        self.requests, self.pauses = Counter(), []
        self._faults = {}

    def arrange(self, subject, fault, times=ALWAYS):
        self._faults[subject] = [fault] * times

    def end(self):
        self._faults.clear()

    def interfere(self, request):
        if request.is_listing:
            subject = LATER_PAGE if "token=" in request.query or "marker=" in request.query else LISTING
        else:
            subject = request.path.rpartition("/")[2]
        self.requests[subject] += 1
        return self._faults[subject].pop() if self._faults.get(subject) else None


@pytest.fixture
def trouble(landing, monkeypatch):
    """Its table exists, so no file is read for a sample. botocore does not retry, so requests can be counted."""
    landing.load({"first.csv": "id\n0\n"})
    trouble = Trouble()
    monkeypatch.setattr(retrying, "time", SimpleNamespace(sleep=trouble.pauses.append))
    monkeypatch.setattr(
        s3, "CLIENT_CONFIG", s3.CLIENT_CONFIG.merge(Config(retries={"total_max_attempts": 1}))
    )
    with S3Proxy(landing.server.endpoint, trouble.interfere) as proxy:
        trouble.endpoint = proxy.endpoint
        landing.s3 = s3.S3(endpoint_url=proxy.endpoint)
        yield trouble


@pytest.mark.parametrize("fault", PASSING, ids=str)
def test_error_that_passes_is_retried_with_backoff(landing, trouble, fault):
    landing.shorten_pages(1)
    for subject in (LATER_PAGE, "a.csv"):
        trouble.arrange(subject, fault, times=3)
    assert landing.load({"a.csv": "id\n1\n22\n333\n"}).exit_code == 0
    assert landing.column("id") == [0, 1, 22, 333]
    assert trouble.requests == {LISTING: 1, LATER_PAGE: 4, "a.csv": 4}
    for first, second, third in (trouble.pauses[:3], trouble.pauses[3:]):
        assert 0 < first < second < third


@pytest.mark.parametrize("fault", [Refusal(503, "SlowDown"), Break.CUT_SHORT], ids=str)
def test_first_page_of_a_listing_is_retried_by_botocore(landing, fault):
    faults = [fault]
    landing.put("a.csv", "id\n1\n")
    with S3Proxy(landing.server.endpoint, lambda _: faults.pop() if faults else None) as proxy:
        landing.s3 = s3.S3(endpoint_url=proxy.endpoint)
        assert landing.load().rows == 1
    assert not faults


def test_body_that_stalls_is_read_again(landing, trouble, monkeypatch):
    landing.put("a.csv", "id\n1\n22\n333\n")
    (batch,) = landing.plan()
    monkeypatch.setattr(s3, "CLIENT_CONFIG", s3.CLIENT_CONFIG.merge(Config(read_timeout=1)))
    landing.s3 = s3.S3(endpoint_url=trouble.endpoint)
    trouble.arrange("a.csv", Break.STALL, times=1)
    landing.load_batch(batch)
    assert landing.column("id") == [0, 1, 22, 333]
    assert trouble.requests["a.csv"] > 1


@pytest.mark.parametrize("fault", [Refusal(503, "SlowDown"), EXPIRED, Break.CUT_SHORT], ids=str)
def test_file_that_s3_keeps_failing_stays_pending_and_delays_no_other(landing, trouble, fault):
    trouble.arrange("a.csv", fault)
    with pytest.raises(TransientError, match=r"a\.csv"):
        landing.load({"a.csv": "id\n1\n22\n333\n", "b.csv": "id\n4\n"})
    assert (landing.entry("a.csv").state, landing.column("id")) == ("pending", [0, 4])
    assert trouble.requests["a.csv"] == ATTEMPTS
    trouble.end()
    assert landing.load().rows == 3


def test_credentials_that_stay_expired_never_hold_a_file(landing, trouble):
    landing.put("a.csv", "id\n1\n")
    (batch,) = landing.plan()
    for subject in (LISTING, "a.csv"):
        trouble.arrange(subject, EXPIRED)
    for step in [landing.plan, *[lambda: landing.load_batch(batch)] * 6]:
        with pytest.raises(TransientError, match="ExpiredToken"):
            step()
    trouble.end()
    assert landing.load().rows == 1


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"])
def test_refused_listing_is_a_configuration_error_at_once(landing, trouble, code):
    trouble.arrange(LISTING, Refusal(403, code))
    with launch(landing, "load", landing.source_file, AWS_ENDPOINT_URL=trouble.endpoint) as run:
        assert run.wait() == 78
    assert f"S3 refused to list {landing.uri('')} ({code}" in run.output
    assert trouble.requests == {LISTING: 1}


def test_keys_revoked_after_planning_hold_no_file(landing, trouble):
    trouble.arrange("a.csv", Refusal(403, "InvalidAccessKeyId"))
    with pytest.raises(ConfigError, match="InvalidAccessKeyId"):
        landing.load({"a.csv": "id\n1\n"})
    assert (landing.entry("a.csv").state, trouble.requests["a.csv"]) == ("pending", 1)


@pytest.mark.parametrize("fault", [DENIED, Refusal(400, "KMS.DisabledException")], ids=str)
def test_file_that_may_not_be_read_is_held_at_once(landing, trouble, fault):
    trouble.arrange("a.csv", fault)
    landing.put_at(-10 * 365 * 86_400, "a.csv", "id\n1\n")
    assert landing.load({"b.csv": "id\n2\n"}).exit_code == 65
    assert "s3:GetObject" in landing.held("a.csv")
    landing.load()
    assert (landing.column("id"), trouble.requests["a.csv"]) == ([0, 2], 1)


def test_new_file_that_is_denied_stays_pending_while_it_may_be_being_scanned(landing, trouble):
    trouble.arrange("a.csv", DENIED)
    with pytest.raises(TransientError, match="stays pending"):
        landing.load({"a.csv": "id\n1\n", "b.csv": "id\n2\n"})
    assert (landing.entry("a.csv").state, landing.column("id")) == ("pending", [0, 2])
    trouble.end()
    assert landing.load().rows == 1


def test_object_under_its_senders_own_key_holds_only_itself(landing, trouble):
    trouble.arrange("a.csv", Refusal(400, "InvalidRequest"))
    assert landing.load({"a.csv": "id\n1\n", "b.csv": "id\n2\n"}).rows == 1
    assert "SSE-C" in landing.held("a.csv")


def test_credentials_agent_that_is_not_up_yet(landing):
    """As EKS Pod Identity's is on a new node. Here its address is a closed port on loopback."""
    agent = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{free_port()}/v1/credentials"}
    no_others = {
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    pauses = []
    with (
        mock.patch.dict(os.environ, agent | no_others),
        mock.patch.object(retrying, "time", SimpleNamespace(sleep=pauses.append)),
        mock.patch("botocore.utils.ContainerMetadataFetcher.SLEEP_TIME", 0),
        pytest.raises(TransientError, match="cannot fetch AWS credentials"),
    ):
        s3.S3()
    assert len(pauses) == ATTEMPTS - 1


def test_directory_bucket_is_asked_only_for_whole_folders(landing):
    """moto has no directory buckets, so an ordinary one stands in under the name of one."""
    bucket, asked = f"{landing.name}--x-s3", []
    for key in ("d/part-0.csv", "d/other.csv"):
        landing.put(key, "id\n1\n")

    def redirect(params, **_):
        asked.append(params["Prefix"])
        params["Bucket"] = landing.name

    client = s3.S3()
    client._client.meta.events.register("provide-client-params.s3.ListObjectsV2", redirect)
    listed = [it.uri for page in client.pages(f"s3://{bucket}/in/d/part-") for it in page]
    assert (asked, listed) == (["in/d/"], [f"s3://{bucket}/in/d/part-0.csv"])
    with pytest.raises(ConfigError, match="directory bucket"):
        landing.configure(path=f"s3://{bucket}/", on_overwrite="keep_both")


@pytest.mark.parametrize("storage_class", ["GLACIER", "DEEP_ARCHIVE"])
def test_archived_file_is_held_until_it_is_restored(landing, trouble, storage_class):
    landing.put("cold.csv", "id\n1\n", StorageClass=storage_class)
    landing.put("cool.csv", "id\n2\n", StorageClass="GLACIER_IR")
    landing.load()
    assert "archive storage class" in landing.held("cold.csv")
    assert (landing.column("id"), trouble.requests["cold.csv"]) == ([0, 2], 1)

    landing.client.restore_object(Bucket=landing.name, Key="in/cold.csv", RestoreRequest={"Days": 1})
    with launch(landing, "retry", landing.source_file) as retry:
        assert retry.wait() == 0, retry
    assert sorted(landing.column("id")) == [0, 1, 2]


def test_files_that_change_between_listing_and_reading_are_asked_for_once(landing, trouble):
    change_two_of_three_files_after_planning(landing)
    for change in ("deleted", "overwritten"):
        assert landing.entry(f"{change}.csv").message == f"it was {change} before it was read"
        assert trouble.requests[f"{change}.csv"] == 1
    assert landing.load().rows == 1
    assert sorted(landing.column("id")) == [0, 3, 4]


def change_two_of_three_files_after_planning(landing):
    for number, key in enumerate(["deleted.csv", "overwritten.csv", "same.csv"], start=1):
        landing.put(key, f"id\n{number}\n")
    (batch,) = landing.plan()
    landing.delete("deleted.csv")
    landing.put("overwritten.csv", "id\n4\n")
    assert landing.load_batch(batch).rows == 1
    assert [landing.entry(key).state for key in ("deleted.csv", "overwritten.csv")] == ["missing"] * 2


@pytest.mark.parametrize("on_overwrite", ["replace", "keep_both"])
def test_listing_goes_on_from_the_page_that_failed(landing, trouble, on_overwrite):
    landing.configure(on_overwrite=on_overwrite)
    landing.shorten_pages(3)
    trouble.arrange(LATER_PAGE, Refusal(503, "SlowDown"), times=2)
    landing.load({f"{number} é+%20.csv": f"id\n{number}\n" for number in range(1, 11)})
    assert sorted(landing.column("id")) == list(range(11))
    assert (trouble.requests[LISTING], trouble.requests[LATER_PAGE]) == (1, 3 + 2)


def test_listing_that_fails_part_way_loses_nothing(landing, trouble):
    landing.shorten_pages(3)
    trouble.arrange(LATER_PAGE, Refusal(503, "SlowDown"))
    with pytest.raises(TransientError):
        landing.load({f"{number}.csv": f"id\n{number}\n" for number in range(1, 6)})
    trouble.end()
    landing.load()
    assert sorted(landing.column("id")) == list(range(6))


def test_listing_with_no_way_to_its_next_page_is_an_error(landing, trouble):
    landing.shorten_pages(1)
    landing.s3._client.meta.events.register(
        "after-call.s3.ListObjectsV2", lambda parsed, **_: parsed.pop("NextContinuationToken")
    )
    with pytest.raises(ConfigError, match="listed only part"):
        landing.load({"z.csv": "id\n1\n"})


def test_more_than_a_thousand_keys(landing):
    for number in range(1000):
        landing.put(f"{number}.tmp", "")
    assert landing.load({"0.csv": "id\n1\n", "z.csv": "id\n2\n"}).loaded_files == 2
    assert landing.column("id") == [1, 2]


def test_load_from_seaweedfs(shared_database, tmp_path, monkeypatch):
    skip_without(seaweedfs.find_program(), "SeaweedFS")
    with seaweedfs.SeaweedFS() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        with Landing("seaweed", shared_database, server, tmp_path) as landing:
            landing.shorten_pages(2)
            landing.load({"a b+é#?.csv": "id\n10\n", "deep/b.csv.gz": gzip.compress(b"id\n11\n")})
            landing.load({"c.parquet": parquet(id=[12]), "a b+é#?.csv": "id\n13\n"})
            change_two_of_three_files_after_planning(landing)
            landing.load()
            assert sorted(landing.column("id")) == [3, 4, 11, 12, 13]
            assert [row["id"] for row in landing.replaced_rows()] == [10]
            assert landing.plan() == []

            with launch(landing, "load", landing.source_file, AWS_SECRET_ACCESS_KEY="wrong") as run:
                assert run.wait() == 78
            assert "SignatureDoesNotMatch" in run.output


def test_reload_that_changes_a_type_is_still_one_commit_after_s3_has_failed(landing, trouble):
    landing.load({"a.csv": "id,day\n1,25.03.31 x\n", "b.csv": "id,day\n2,26.03.31 x\n"})
    landing.configure(columns={"day": {"type": "date", "format": "%d.%m.%y x"}})
    landing.act("reload")
    (batch,) = landing.plan()
    trouble.arrange("b.csv", Refusal(503, "SlowDown"))
    with pytest.raises(TransientError):
        landing.load_batch(batch)
    trouble.end()
    assert landing.load_batch(batch).loaded_files == 3
    assert landing.types()["day"] == "date"


LARGE = "id\n" + "123456789\n" * 100_000


@pytest.mark.parametrize("fault", [Break.CUT_SHORT, Refusal(503, "SlowDown")], ids=str)
def test_file_that_is_read_straight_from_s3_goes_on_where_it_broke_off(landing, trouble, small_disk, fault):
    trouble.arrange("a.csv", fault, times=3)
    assert landing.load({"a.csv": LARGE}).rows == 100_000
    assert landing.sql("select count(*) from {table} where id = 123456789") == [(100_000,)]
    assert trouble.requests["a.csv"] == 4
    landing.load({"copy.csv": LARGE})
    assert "same bytes" in landing.entry("copy.csv").message


def test_large_file_that_is_overwritten_before_its_second_reading_leaves_nothing(
    landing, small_disk, monkeypatch
):
    def overwrite_first(*arguments):
        landing.put("a.csv", "id,s\n1,new\n")
        return commit_files(*arguments)

    landing.load({"0.csv": "id\n0\n"})
    commit_files = commit.commit_files
    with monkeypatch.context() as patch:
        patch.setattr(commit, "commit_files", overwrite_first)
        landing.load({"a.csv": "id,old\n" + "123456789,x\n" * 100_000})
    assert (landing.entry("a.csv").state, landing.rows()) == ("missing", [(0,)])
    landing.load()
    assert landing.rows() == [(0, None), (1, "new")]


def test_large_file_whose_checksum_is_wrong_does_not_load(landing, small_disk):
    landing.put("a.csv", LARGE, ChecksumAlgorithm="CRC32")
    with (
        mock.patch("botocore.httpchecksum.Crc32Checksum.digest", return_value=b"none"),
        pytest.raises(TransientError),
    ):
        landing.load()
    assert (landing.entry("a.csv").state, landing.types()) == ("pending", {})


def test_column_of_a_file_that_never_reached_its_commit_goes_when_the_file_does(landing):
    landing.load({"0.csv": "id\n0\n"})
    with mock.patch.object(commit, "commit_files", side_effect=ConfigError), pytest.raises(ConfigError):
        landing.load({"a.csv": "id,note\n1,x\n"})
    landing.delete("a.csv")
    landing.load({"b.csv": "id,city\n2,Oslo\n"})
    assert (list(landing.types()), landing.rows()) == (["id", "city"], [(0, None), (2, "Oslo")])
