from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from core.ssm.fit import Settings
from core.workspace.store import Workspace
from tests.browser.driving import Server, go_to, new_page, press


def test_the_server_listens_on_this_machine_only(server):
    sockets = server.process.net_connections()
    assert {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Host": "rebound.test"}, 400), ({"Origin": "http://localhost:1"}, 403)],
)
def test_other_hosts_and_origins_are_turned_away(server, headers, status):
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/", headers=headers)
    assert connection.getresponse().status == status


def test_a_fit_can_be_cancelled_and_survives_a_restart(browser, tmp_path, trial):
    Workspace(tmp_path).request_fit(trial, Settings(model="paper", draws=6000))
    with Server(tmp_path) as server:
        page = new_page(browser, f"{server.url}/fit")
        expect(page.get_by_text("s left")).to_be_visible()
        press(page, "Cancel")
        press(page, "Fit again")
        expect(page.get_by_text("s left")).to_be_visible()
        server.kill()
        server.__enter__()
        expect(new_page(browser, f"{server.url}/fit").get_by_text("The fit worked")).to_be_visible()


def test_behind_a_proxy_one_visitor_never_sees_anothers_work(browser, tmp_path, trial):
    Workspace(tmp_path).request_fit(trial, Settings())
    hosts = "127.0.0.1 undercurrent.test"
    with Server(tmp_path, STREAMLIT_SERVER_ALLOWED_HOSTS=hosts) as server:
        one = new_page(browser, server.url)
        expect(one.get_by_text("Nothing yet")).to_be_visible()
        press(one, "Open the simulated trial")
        expect(one.locator("h1")).to_have_text("Patients")
        one.reload()
        go_to(one, "Fit")
        expect(one.get_by_text("Simulated eczema trial")).to_be_visible()
        other = new_page(browser, f"{server.url}/patients")
        expect(other.get_by_text("There is no fit yet")).to_be_visible()
