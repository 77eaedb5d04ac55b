"""A scenario mostly waits for Airflow, so several run at once, in threads, on the fixtures below.

One that changes what the others use, or that reads what they leave behind, is marked `alone` and runs afterwards.
"""

import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from tests.airflow.deployment import BUCKET, Deployment

AT_ONCE = 5


def is_scenario(item):
    return item.path.parent == Path(__file__).parent


def runs_alone(item):
    return item.get_closest_marker("alone") is not None


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group("scheduler"))


def pytest_collection_modifyitems(items):
    places = [place for place, item in enumerate(items) if is_scenario(item)]
    for place, item in zip(places, sorted(filter(is_scenario, items), key=runs_alone), strict=True):
        items[place] = item


def pytest_pyfunc_call(pyfuncitem):
    """In place of calling a scenario that has been started, wait for it and raise what it raised."""
    if runs_alone(pyfuncitem):
        return None
    pyfuncitem.funcargs["started"][pyfuncitem].result()
    return True


@pytest.fixture(scope="package", autouse=True)
def started(request, airflow, drop, query):
    def start(item):
        names = inspect.signature(item.function).parameters
        return threads.submit(item.function, **{name: request.getfixturevalue(name) for name in names})

    threads = ThreadPoolExecutor(AT_ONCE)
    yield {item: start(item) for item in request.session.items if is_scenario(item) and not runs_alone(item)}
    threads.shutdown(wait=False, cancel_futures=True)  # After Ctrl-C, the rest fail as Airflow stops.


@pytest.fixture(scope="package")
def deployment(postgres, moto, tmp_path_factory):
    return Deployment(postgres, moto, tmp_path_factory.mktemp("deployment"))


@pytest.fixture(scope="package")
def airflow(deployment):
    with deployment.airflow() as airflow:
        yield airflow


@pytest.fixture(scope="package")
def drop(deployment):
    return lambda key, text: deployment.s3.put_object(Bucket=BUCKET, Key=key, Body=text.encode())


@pytest.fixture(scope="package")
def query(deployment):
    with psycopg.connect(deployment.warehouse_url, autocommit=True) as connection:
        yield lambda statement: [value for (value,) in connection.execute(statement)]
