from tests.destinations import DESTINATIONS


def pytest_generate_tests(metafunc):
    if "destination" in metafunc.fixturenames:
        metafunc.parametrize("destination", DESTINATIONS, indirect=True, scope="session")
