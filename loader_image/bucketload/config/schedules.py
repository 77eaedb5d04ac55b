"""Whether Airflow can keep a source's schedule, decided without Airflow."""

from croniter import CroniterBadDateError, CroniterError, croniter

from bucketload.config.source import Source

_ONLY_AIRFLOW_KNOWS = ("@once", "@continuous", "@quarterly")


def schedule_problem(source: Source) -> str | None:
    if source.schedule == "@continuous" and source.queue_url:
        return "a source that runs all the time has no use for a queue. Choose another, or remove `queue_url`"
    if source.schedule is None or source.schedule in _ONLY_AIRFLOW_KNOWS:
        return None
    try:
        croniter(source.schedule).get_next()
    except CroniterBadDateError:
        return f'"{source.schedule}" names a day that never comes. For manual runs only, write null'
    except CroniterError:
        return (
            f'Airflow cannot read "{source.schedule}". Write a minute, an hour, a day, a month and a weekday, '
            'as in "30 6 * * 1-5", or a preset such as "@daily"'
        )
    return None
