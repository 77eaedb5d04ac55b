"""How a source's keys go on top of a preset's, and how `preview` finds the preset."""

from importlib.resources import files
from typing import get_args

import pytest
import yaml

from bucketload.config import Source, presets
from bucketload.pipeline.preview import preview
from bucketload.storage.keys import Selection
from tests.feeds import FEEDS, Day
from tests.reading import refusal

NAMES = get_args(presets.PresetName)


def source(**keys):
    return Source(name="a", path="s3://landing/a/", **keys)


def test_every_preset_has_a_name_and_signs():
    found = {it.name.removesuffix(".yaml") for it in files(presets).iterdir() if it.name.endswith(".yaml")}
    assert found - {"signs"} == set(NAMES) == presets.read("signs").keys()


def test_a_sources_own_keys_win_and_stay_so_when_it_is_stored():
    own = source(
        preset="vpc_flow",
        infer_types=True,
        csv={"delimiter": ","},
        columns={"Start": "bigint", "srcaddr": {"drop": True}},
    )
    stored = Source.model_validate_json(own.model_dump_json(exclude_defaults=True))
    assert (stored.infer_types, stored.csv.delimiter, stored.csv.quote, stored.digest) == (
        True,
        ",",
        "",
        own.digest,
    )
    assert (stored.declared("start").type, stored.declared("start").format) == ("bigint", None)
    assert stored.declared("srcaddr").drop
    assert source(preset="dms", merge_key="id", exclude=["old/**"]).exclude == ["**/awsdms_*/**", "old/**"]


def test_another_mode_does_without_the_presets_keys_for_its_own():
    assert source(preset="debezium", mode="append").order_by == []
    assert source(preset="redshift_unload", delivery="file").manifest is None
    with pytest.raises(ValueError, match="needs a `merge_key`"):
        source(preset="debezium")


@pytest.mark.parametrize("preset", NAMES)
def test_preview_recognises_the_feed_and_prints_a_short_source(preset, moto):
    client = moto.client()
    client.create_bucket(Bucket=(bucket := f"preview-{preset}".replace("_", "-")))
    for key, body in FEEDS[preset].files(Day(1, [1, 2], False, f"s3://{bucket}/in/")).items():
        client.put_object(Bucket=bucket, Key=f"in/{key}", Body=body)
    result = preview(f"s3://{bucket}/in/{key}", None, {}, 5)
    assert (result.preset, result.causes, result.rows.count > 1) == (preset, [], True)
    printed = yaml.safe_load(result.source_yaml)
    assert printed["path"].startswith(f"s3://{bucket}/in/") and "2031" not in printed["path"]
    assert printed == {
        "path": printed["path"],
        "preset": preset,
        **({"merge_key": "id"} if preset in ("dms", "debezium") else {}),
    }


def test_real_partitions_are_not_taken_for_sidecars():
    firehose, snowflake = (Selection(source(preset=it)) for it in ("firehose", "snowflake_unload"))
    assert [it in firehose for it in ("event=login-failed/a", "result=processing-failed/a")] == [True, False]
    assert "__NULL__/data_0_0_0.csv.gz" in snowflake


@pytest.mark.parametrize("name", ["data_2031_03_01.csv", "orders_2031_part_01.csv"])
def test_an_ordinary_name_is_no_feed(tmp_path, name):
    (tmp_path / name).write_text("id\n1\n")
    assert preview(str(tmp_path / name), None, {}, 1).preset is None


def test_json_under_a_preset_for_text_is_held():
    assert refusal("a.gz", '{"date":"2031-03-01"}\n' * 2, preset="cloudfront").suggestions[0].settings == {
        "format": "json"
    }
