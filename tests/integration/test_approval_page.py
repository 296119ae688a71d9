"""The approval page, over plain HTTP and in headless Chromium."""
import os
import shutil
import stat

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Gateway, free_port, wait_for
from harness.supervision import error_of, fetch, in_background

SUPER = {"access": "super", "permissions": ["data"]}


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite", "CREATE TABLE notes (body TEXT)")


@pytest.fixture(scope="module")
def gateway(database):
    port = free_port()
    rules = [database.rule("sales", **SUPER), database.rule("reports")]
    with Gateway(rules, args=["--http", f"127.0.0.1:{port}"]) as started:
        started.page_port = port
        yield started


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
             "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
             f"user-data-dir={tmp_path_factory.mktemp('profile')}"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_window_size(1100, 900)
        yield driver


@pytest.fixture
def page(browser, gateway, database):
    database.execute("DELETE FROM notes")
    browser.get(link(gateway))
    await_text(browser, "#calm", "Nothing is waiting")
    return browser


def link(gateway):
    return gateway.command("approvals", "--page", check=True).stdout.strip()


def token(gateway):
    return (gateway.state / "http-token").read_text().strip()


def await_text(page, selector, text):
    script = """const found = document.querySelector(arguments[0]);
                return found?.checkVisibility() ? found.innerText : ""; """
    wait_for(lambda: text in page.execute_script(script, selector), f"{text!r} in {selector}")


def await_cards(page, count):
    """Returns the cards, once there are that many and each can be approved."""
    steady = ".approve[aria-disabled=false]"
    wait_for(lambda: len(page.find_elements(By.CSS_SELECTOR, steady)) == count, "cards")
    return page.find_elements(By.CSS_SELECTOR, ".card")


def insert(gateway, body):
    return in_background(gateway.query, "sales", "INSERT INTO notes VALUES (%s)", [body])


def test_no_request_without_the_token_and_the_right_origin_can_see_or_answer(gateway, database):
    write = insert(gateway, "guarded")
    card, = gateway.approvals()
    port, approve = gateway.page_port, f"/api/approve?id={card['id']}"
    right = {"Authorization": f"Bearer {token(gateway)}"}
    attempts = [
        (401, "POST", approve, {}),
        (401, "POST", approve, {"Authorization": "Bearer "}),
        (401, "POST", approve, {"Authorization": right["Authorization"][:-1]}),
        (401, "POST", approve, {"Authorization": "Bearer " + "0" * len(token(gateway))}),
        (401, "GET", "/api/overview", {}),
        (403, "POST", approve, right | {"Host": f"rebound.example:{port}"}),
        (403, "POST", approve, right | {"Host": "127.0.0.1.rebound.example"}),
        (403, "POST", approve, right | {"Origin": "http://other.example"}),
        (403, "POST", approve, right | {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (403, "POST", approve, right | {"Origin": "null"}),
        (403, "GET", "/", {"Host": "rebound.example"}),
        (405, "GET", approve, right),
        (404, "GET", "/../http-token", right),
    ]

    for expected, method, path, headers in attempts:
        response = fetch(port, path, method, **headers)
        assert response.status == expected and "guarded" not in response.text, (path, headers)
    assert gateway.approvals() and not write.done()
    tunnelled = right | {"Host": "localhost:8080", "Origin": "http://localhost:8080"}
    assert fetch(port, approve, "POST", **tunnelled).status == 200
    assert write.result(30) == "INSERT 0 1"
    assert fetch(port, approve, "POST", **right).status == 409


def test_the_token_is_in_the_state_folder_alone(gateway):
    front = fetch(gateway.page_port, "/")
    told = front.text + gateway.log() + gateway.command("status").stdout + str(gateway.audit())

    assert "default-src 'none'" in front.getheader("Content-Security-Policy")
    assert stat.S_IMODE((gateway.state / "http-token").stat().st_mode) == 0o600
    assert len(token(gateway)) >= 32 and token(gateway) not in told
    assert link(gateway) == f"http://127.0.0.1:{gateway.page_port}/#token={token(gateway)}"


def test_the_page_approves_and_rejects(page, gateway, database):
    wanted = insert(gateway, "wanted")
    await_cards(page, 1)
    unwanted = insert(gateway, "unwanted")
    first, second = await_cards(page, 2)

    assert page.title == "(2) Levee" and "token" not in page.current_url
    assert "Run on the sales database?" in first.text and "'wanted'" in first.text
    second.find_element(By.CSS_SELECTOR, ".reject").click()
    assert error_of(unwanted).sqlstate == "42501"
    await_cards(page, 1)
    first.find_element(By.CSS_SELECTOR, ".approve").click()
    assert wanted.result(30) == "INSERT 0 1"

    await_text(page, "#decisions tr", "approved")
    await_text(page, "#aliases", "need approval")
    assert page.title == "Levee" and database.query("SELECT body FROM notes") == [("wanted",)]
    assert [record["decidedBy"] for record in gateway.audit("approval")[-2:]] == [
        "the approval page"] * 2


def test_markup_and_invisible_characters_show_as_text(page, gateway):
    markup = "<script>document.title=1</script><img src=x onerror=alert(1)>"
    write = in_background(gateway.query, "sales", f"UPDATE notes SET body = '{markup}' || %s",
                          [f"{markup}\u202e"])
    card, = await_cards(page, 1)

    assert card.text.count(markup) == 2 and "<U+202E>" in card.text and "no WHERE" in card.text
    card.find_element(By.CSS_SELECTOR, ".reject").click()
    error_of(write)
    await_text(page, "#decisions", markup)
    assert not page.find_elements(By.CSS_SELECTOR, "main script, main img")


def test_keys_answer_only_the_card_that_was_chosen(page, gateway, database):
    def press(keys):
        webdriver.ActionChains(page).send_keys(keys).perform()

    first = insert(gateway, "first")
    await_cards(page, 1)
    second = insert(gateway, "second")
    await_cards(page, 2)

    press("yjjy")
    assert second.result(30) == "INSERT 0 1"
    await_cards(page, 1)
    press("yjn")
    assert error_of(first).sqlstate == "42501"
    assert database.query("SELECT body FROM notes") == [("second",)]


@pytest.mark.parametrize("button", [".approve", ".reject"])
def test_a_double_click_answers_one_card(page, gateway, button):
    writes = [insert(gateway, f"write {number}") for number in range(6)]
    await_cards(page, 6)
    page.execute_async_script("scrollTo(0, 1e6); requestAnimationFrame(arguments[0])")
    last = await_cards(page, 6)[-1].find_element(By.CSS_SELECTOR, button)
    wait_for(lambda: last.get_attribute("aria-disabled") == "false", "the scroll to settle")

    webdriver.ActionChains(page, duration=0).click(last).pause(0.25).click().perform()

    for card in gateway.approvals(5):
        gateway.command("reject", card["id"], check=True)
    assert sum(write.exception(30) is None for write in writes) == (button == ".approve")


def test_after_a_restart_the_page_asks_for_the_new_token(page, gateway):
    gateway.stop()
    await_text(page, "#health", "does not answer")
    gateway.start()
    await_text(page, "#unlock", "needs the gateway's token")

    page.find_element(By.ID, "token").send_keys(link(gateway) + "\n")
    await_text(page, "#health", "Live")
