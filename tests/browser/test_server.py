from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driving import Server, go_to, new_page, press, upload
from undercurrent.examples.trial import simulated_trial
from undercurrent.ssm.fit import Settings
from undercurrent.workspace.store import Workspace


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
    Workspace(tmp_path).request_fit(trial, Settings(model="paper", draws=4000, max_draws=4000))
    with Server(tmp_path) as server:
        page = new_page(browser, f"{server.url}/fit")
        expect(page.get_by_text("s left")).to_be_visible()
        press(page, "Cancel")
        press(page, "Fit again")
        expect(page.get_by_text("s left")).to_be_visible()
        server.kill()
        server.__enter__()
        # The worker gives way to every other process, and so to the tests beside this one.
        done = new_page(browser, f"{server.url}/fit").get_by_text("See the forecasts")
        expect(done).to_be_visible(timeout=900_000)


def test_five_visitors_fit_at_once_and_none_sees_anothers_work(browser, tmp_path, trial):
    Workspace(tmp_path).request_fit(trial, Settings())  # the owner's
    hosts = "127.0.0.1 undercurrent.test"  # as behind a proxy
    with Server(tmp_path, STREAMLIT_SERVER_ALLOWED_HOSTS=hosts) as server:
        pages = {size: new_page(browser, f"{server.url}/data") for size in range(21, 26)}
        for size, page in pages.items():
            visits = simulated_trial(size)[["patient", "week", "EASI"]]
            visits.to_csv(path := tmp_path / f"simulated {size}.csv", index=False)
            upload(page, path)
            expect(page.get_by_text(f"{size} patients")).to_be_visible()
        for page in pages.values():
            press(page, "Fit")
        for size, page in pages.items():
            expect(page.locator("h3")).to_contain_text(f"simulated {size}, EASI, {size} patients")

        page = pages[21]
        page.goto(pages[22].url)
        expect(page.get_by_text("The fit that this address names is not saved")).to_be_visible()
        go_to(page, "Home")
        expect(page.get_by_role("button", name="Open", exact=True)).to_have_count(1)
        expect(page.get_by_text("simulated 21").first).to_be_visible()
