"""When a source's DAG runs: on its schedule, when its queue has a message, or both."""

import zlib

from airflow.sdk import DAG, Asset, AssetOrTimeSchedule, AssetWatcher

from bucketload.config import Source

Schedule = str | list[Asset] | AssetOrTimeSchedule | None


def default_schedule(name: str) -> str:
    """Return a schedule of every five minutes. The name picks the minute, so that sources do not all start together."""
    return f"{zlib.crc32(name.encode()) % 5}-59/5 * * * *"


def schedule_for(source: Source, aws_conn_id: str | None) -> Schedule:
    times = source.schedule if "schedule" in source.model_fields_set else default_schedule(source.name)
    if not source.queue_url:
        return times
    from bucketload_airflow.events import QueueTrigger

    # Sources that name one queue have equal triggers. Airflow runs just one of them, and it wakes them all.
    watcher = AssetWatcher(name=f"{source.name}_queue", trigger=QueueTrigger(source.queue_url, aws_conn_id))
    arrivals = [Asset(f"bucketload.{source.name}.arrivals", group="bucketload", watchers=[watcher])]
    if not times:
        return arrivals
    # Only a DAG knows how this Airflow reads a cron expression or a preset.
    timetable = DAG("backstop", schedule=times, catchup=False).timetable
    timetable.validate()  # The combined schedule would let a bad one through.
    return AssetOrTimeSchedule(timetable=timetable, assets=arrivals)  # type: ignore[arg-type]
