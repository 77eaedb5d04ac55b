"""What every destination must do. tests/destinations has the list, and the only code that touches a table."""

from tests.destinations import DESTINATIONS


def pytest_generate_tests(metafunc):
    metafunc.parametrize("destination", DESTINATIONS, indirect=True, scope="session")
