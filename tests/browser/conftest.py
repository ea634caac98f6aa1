import shutil

import pytest

from tests.browser.driving import Server, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture(scope="module")
def server(running_server):
    """One server serves all, as its worker takes a while to get ready. Its saved work does not."""
    yield running_server
    shutil.rmtree(running_server.home, ignore_errors=True)
