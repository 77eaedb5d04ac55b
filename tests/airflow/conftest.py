import os
import tempfile

# Importing Airflow writes to its home, which must not be the developer's own.
_home = tempfile.TemporaryDirectory(prefix="airflow-home-")
os.environ["AIRFLOW_HOME"] = _home.name


def pytest_unconfigure():
    _home.cleanup()
