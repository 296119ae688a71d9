"""The approval page, over plain HTTP and in headless Chromium."""
import json
import signal
import stat
from concurrent.futures import wait
from urllib.parse import urlencode

import psycopg
import pytest
from selenium.webdriver.common.keys import Keys

from harness import Gateway, free_port, wait_for
from harness.browser import DESKTOP, PHONE, chromium
from harness.supervision import error_of, fetch, in_background

SUPER = {"access": "super", "permissions": ["data", "structure"]}
LONG_ALIAS = "the_warehouse_of_the_northern_region_for_quarterly_reports"
SCHEMA = """
    CREATE TABLE notes (body text CHECK (body <> 'bad'));
    CREATE TABLE orders (id int PRIMARY KEY, total bigint, status text);
    CREATE TABLE items (order_id int REFERENCES orders ON DELETE CASCADE);
    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER tell_billing AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION pass();
    INSERT INTO orders SELECT n, 123456789012345678, 'new' FROM generate_series(1, 9) n;
    INSERT INTO items VALUES (1), (1), (2);
"""
slow = pytest.mark.slow
both_widths = pytest.mark.parametrize("size", [DESKTOP, pytest.param(PHONE, marks=slow)],
                                      ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("postgres", SCHEMA)


def serve(rules, *args, **options):
    port = free_port()
    gateway = Gateway(rules, args=["--http", f"127.0.0.1:{port}", *args], **options)
    gateway.page_port = port
    return gateway


@pytest.fixture(scope="module")
def gateway(database):
    rules = [database.rule("sales", **SUPER), database.rule(LONG_ALIAS, **SUPER),
             database.rule("hasty", approvalTimeoutSeconds=4, **SUPER),
             database.rule("reports", tables={"deny": ["items"]})]
    with serve(rules) as started:
        yield started


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def size():
    return DESKTOP


@pytest.fixture
def page(browser, gateway, database, size):
    """The page with nothing waiting. Cards that the test leaves are rejected."""
    database.execute("DELETE FROM notes")
    browser.resize(size)
    # Otherwise the page is not loaded anew, and takes keys for the last test's typing.
    browser.driver.get("about:blank")
    browser.driver.get(f"http://127.0.0.1:{gateway.page_port}/#token={token(gateway)}")
    browser.press("1" + Keys.ESCAPE)
    browser.await_text("#calm", "Nothing is waiting")
    browser.scroll_to(0)
    yield browser
    for card_id in waiting(gateway):
        call(gateway, "POST", "reject", id=card_id)


def link(gateway):
    return gateway.command("approvals", "--page", check=True).stdout.strip()


def token(gateway):
    return (gateway.state / "http-token").read_text().strip()


def call(gateway, method, path, **query):
    return fetch(gateway.page_port, f"/api/{path}?{urlencode(query)}", method,
                 Authorization=f"Bearer {token(gateway)}")


def waiting(gateway):
    return [card["id"] for card in json.loads(call(gateway, "GET", "overview").text)["cards"]]


def send(gateway, function, *arguments):
    """A future for a write, once its impact is known. Its `card` is a selector."""
    def new_card():
        cards = json.loads(call(gateway, "GET", "overview").text)["cards"]
        return [card["id"] for card in cards if card["id"] not in before
                and (card["impact"] or {}).get("state") != "counting"]

    before = waiting(gateway)
    write = in_background(function, *arguments)
    write.id, = wait_for(new_card, "the card")
    write.card = f'.card[data-id="{write.id}"]'
    return write


def ask(gateway, sql, parameters=None, alias="sales"):
    return send(gateway, gateway.query, alias, sql, parameters)


def insert(gateway, body, alias="sales"):
    return ask(gateway, "INSERT INTO notes VALUES (%s)", [body], alias)


def await_impacts(page, count):
    """A card grows when its impact comes."""
    wait_for(lambda: sum("Counting" not in text for text in page.texts(".rows")) == count)


def test_no_request_without_the_token_and_the_right_origin_can_see_or_answer(gateway):
    write = insert(gateway, "guarded")
    card, = gateway.approvals()
    port, approve = gateway.page_port, f"/api/approve?id={card['id']}"
    right = {"Authorization": f"Bearer {token(gateway)}"}
    attempts = [
        (401, "POST", approve, {}),
        (401, "POST", approve, {"Authorization": "Bearer "}),
        (401, "POST", approve, {"Authorization": right["Authorization"][:-1]}),
        (401, "POST", approve, {"Authorization": "Bearer " + "0" * len(token(gateway))}),
        *[(401, "GET", f"/api/{path}", {}) for path in ("overview", "sessions", "activity")],
        *[(401, "POST", f"/api/{path}", {}) for path in ("revoke", "kill", "pause?alias=sales")],
        (400, "POST", f"{approve}&transaction=0", right),
        (400, "POST", f"{approve}&transaction=1&for=10m", right),
        (400, "POST", f"{approve}&for=ever", right),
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


def test_the_page_approves_and_rejects_with_a_reason(page, gateway, database):
    with gateway.connect("sales", application_name="billing-bot") as connection:
        wanted = send(gateway, connection.execute, "INSERT INTO notes VALUES (%s)", ["wanted"])
        unwanted = insert(gateway, "unwanted")
        await_impacts(page, 2)
        shown = page.await_text(wanted.card, "Run on the sales database?")
        assert "billing-bot asks for INSERT on notes" in shown and "'wanted'" in shown
        assert page.driver.title == "(2) Levee" and "token" not in page.driver.current_url

        page.click(f"{wanted.card} .approve")
        assert wanted.result(30).rowcount == 1
    page.await_count(".card", 1)
    page.click(".open-reason")
    page.press("try & say why: 100% née")
    page.settled(".reject-with-reason")
    page.press(Keys.ENTER)

    assert "try & say why: 100% née" in str(error_of(unwanted))
    page.await_text("#decisions .why", "try & say why: 100% née")
    page.await_text("#aliases", "need approval")
    assert page.driver.title == "Levee" and database.query("SELECT * FROM notes") == [("wanted",)]
    assert [record["decidedBy"] for record in gateway.audit("approval")[-2:]] == [
        "the approval page"] * 2


def test_markup_and_invisible_characters_show_as_text(page, gateway, database):
    markup = "<script>document.title=1</script><img src=x onerror=alert(1)>"
    database.execute("INSERT INTO notes VALUES ('old')")
    with gateway.connect("sales", application_name="<img src=y>") as connection:
        write = send(gateway, connection.execute,
                     f"UPDATE notes SET body = '{markup}\u202e' || %s", [f"{markup}\u202e"])
        page.await_text(".sample", markup)
        for view, part in [("1", ".card"), ("2", "#sessions"), ("3", "#activity")]:
            page.press(view)
            shown = page.await_text(part, f"{markup}<U+202E>")
            assert "<img src=y>" in shown and "\u202e" not in shown
        call(gateway, "POST", "reject", id=write.id)
        error_of(write)

    page.press("1")
    page.await_text("#decisions", markup)
    assert page.script("return document.querySelector('main script, main img')") is None


@slow
@both_widths
@pytest.mark.parametrize("button", [".approve", ".reject"])
def test_a_double_click_answers_one_card(page, gateway, button):
    *others, last = [insert(gateway, f"write {number}") for number in range(4)]
    await_impacts(page, 4)
    page.scroll_to(100000)
    target = page.settled(f"{last.card} {button}")

    page.pointer().click(target).pause(0.25).click().perform()

    wait([last], 30)
    assert waiting(gateway) == [write.id for write in others]


@both_widths
def test_a_click_does_not_reach_the_card_that_slid_under_the_pointer(page, gateway):
    first, second = insert(gateway, "first"), insert(gateway, "second")
    await_impacts(page, 2)
    target = page.settled(f"{first.card} .approve")
    page.second_click(target)
    page.await_text("#message", "nothing was sent")
    page.press(Keys.ESCAPE)
    page.pointer().move_to_element(target).perform()

    with page.clock_stopped():
        call(gateway, "POST", "reject", id=first.id)
        page.find(f"{second.card} .approve:hover")
        page.pointer().click().perform()
        page.await_text("#message", "had just moved")
    assert waiting(gateway) == [second.id]


@slow
def test_a_key_meant_for_a_card_that_expired_answers_no_other(page, gateway):
    expiring, other = insert(gateway, "first", "hasty"), insert(gateway, "second")
    page.await_count(".card", 2)
    page.press("j")
    error_of(expiring)
    page.await_text("#message", f"{expiring.id} no longer waits")
    page.settled(".approve")

    page.press("y")

    page.await_text("#message", "No card is chosen")
    assert waiting(gateway) == [other.id]


@slow
def test_the_rest_of_a_typed_reason_answers_no_other_card(page, gateway):
    first, other = insert(gateway, "first"), insert(gateway, "second")
    await_impacts(page, 2)
    page.press("jrplease")
    call(gateway, "POST", "reject", id=first.id)
    typing = page.pointer()
    for letter in "  just try it any other way":
        typing.send_keys(letter).pause(0.1)

    typing.perform()

    assert waiting(gateway) == [other.id] and not page.texts(".card:focus-within")


@both_widths
def test_keys_answer_only_a_chosen_card_that_is_in_sight(page, gateway):
    first, second, *others = [insert(gateway, f"write {number}") for number in range(4)]
    await_impacts(page, 4)
    page.press("y")
    page.await_text("#message", "No card is chosen")
    page.press("j")
    page.scroll_to(100000)
    page.press("y")
    page.await_text("#message", "out of sight")
    assert len(waiting(gateway)) == 4 and page.is_in_window(first.card)

    page.settled(f"{first.card} .approve")
    page.press("y")
    assert first.result(30) == "INSERT 0 1"
    page.find(f"{second.card}:focus")
    page.settled(f"{second.card} .reject")
    page.press("n")
    assert error_of(second).sqlstate == "42501"
    assert waiting(gateway) == [write.id for write in others]


def test_a_past_write_shows_what_became_of_it(page, gateway, database):
    def approved(write):
        call(gateway, "POST", "approve", id=write.id)
        wait([write], 30)

    def newest(text):
        page.await_text("#decisions .entry:first-child .verdict", text)
        return page.find("#decisions .verdict").get_attribute("data-tone")

    approved(ask(gateway, "INSERT INTO notes VALUES ('a'), ('b')"))
    assert newest("approved, ran: 2 rows") == "good"
    approved(insert(gateway, "bad"))
    assert newest("approved, but failed") == "bad"
    with gateway.connect("sales", autocommit=False) as connection:
        approved(send(gateway, connection.execute, "DELETE FROM notes"))
        assert newest("not yet committed: 2 rows") == "open"
        connection.rollback()
        assert newest("approved, but rolled back") == "bad"
    outgrown = ask(gateway, "DELETE FROM notes")
    database.execute("INSERT INTO notes SELECT 'more' FROM generate_series(1, 9)")
    approved(outgrown)
    assert newest("approved, but refused") == "bad"
    page.await_text("#decisions .entry:first-child .why", "approval_exceeded")


@pytest.mark.parametrize("size", [PHONE])
def test_a_past_statement_opens_whole(page, gateway):
    sql = f"INSERT INTO notes /* {'long ' * 200}*/ VALUES ($1 || 'the end')"
    with gateway.connect("sales") as connection:
        write = send(gateway, connection.execute, sql.replace("$1", "%s"), ["a bound value"])
        connection.cancel()
        error_of(write)
    summary = page.await_text("#decisions .entry:first-child", "withdrawn")
    record = gateway.audit("approval")[-1]

    page.click("#decisions summary")

    details = page.await_text("#decisions .details", sql)
    assert "'a bound value'" in details and write.id in details
    assert record["detail"] in summary and record["time"][:4] in summary


def test_a_wrong_token_and_a_rejected_policy_get_their_reason(page, gateway):
    policy = gateway.policy.read_text()
    gateway.policy.write_text("{")
    shown = page.await_text("#trouble", "The last policy update was rejected")
    assert gateway.audit("policy")[-1]["detail"] in shown
    gateway.policy.write_text(policy)

    page.driver.get(f"http://127.0.0.1:{gateway.page_port}/#token=mistyped")
    page.await_text("#unlock", "did not accept that token")
    page.find("#token").send_keys(link(gateway) + "\n")
    page.await_text("#health", "Live")


@pytest.mark.parametrize("size", [PHONE])
def test_a_cut_connection_and_its_failed_answer_are_in_sight(page, gateway):
    *_, last = [insert(gateway, f"write {number}") for number in range(2)]
    await_impacts(page, 2)

    with page.blocked("*/api/approve*"):
        page.click(f"{last.card} .approve")
        page.await_text("#message", "cannot be reached")
    assert page.script("return scrollY") > 0 and page.is_in_window("#message")

    with page.blocked("*/api/*"):
        call(gateway, "POST", "reject", id=last.id)
        page.await_text("#offline", "cannot tell")
        assert not page.texts("#calm") and page.driver.title == "Offline · Levee"


@slow
def test_a_frozen_gateway_is_not_called_live(page, gateway):
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        page.await_text("#offline", "has been silent")
        assert page.texts("#health") == ["The gateway does not answer"] and not page.texts("#calm")
    finally:
        gateway.process.send_signal(signal.SIGCONT)
    page.await_text("#health", "Live")


@slow
def test_after_a_restart_the_page_asks_for_the_new_token(page, gateway):
    gateway.stop()
    page.await_text("#offline", "cannot tell")
    assert not page.texts("#calm")
    gateway.start()
    page.await_text("#unlock", "has been restarted")

    page.find("#token").send_keys(link(gateway) + "\n")
    page.await_text("#health", "Live")


@pytest.mark.parametrize("size", [PHONE])
def test_a_phone_shows_whole_numbers_and_every_heading(page, gateway):
    number = 123456789012345678
    tight_list = ",".join([str(number)] * 5)
    ask(gateway, f"UPDATE orders SET total = %s WHERE total IN (%s, %s, %s, %s, {tight_list})",
        [number + offset for offset in range(5)], LONG_ALIAS)
    page.await_text(".sample", str(number))
    lines_of_each_number = page.script("""
        const texts = document.createTreeWalker(document.querySelector(".card"), 4), lines = [];
        for (let text; text = texts.nextNode();) {
          for (const found of text.data.matchAll(/[0-9]{18}/g)) {
            const range = new Range();
            range.setStart(text, found.index);
            range.setEnd(text, found.index + 18);
            lines.push(range.getClientRects().length);
          }
        }
        return lines;""")

    assert lines_of_each_number == [1] * 15
    assert page.texts(".card .parameters dt") == ["$1", "$2", "$3", "$4", "$5"]
    for view, part in [("1", "#aliases"), ("2", "#sessions"), ("3", "#activity")]:
        page.press(view)
        page.await_text(part, LONG_ALIAS)
        assert page.script("return document.documentElement.scrollWidth") <= PHONE[0]


def test_a_sweeping_write_does_not_look_like_a_small_one(page, gateway):
    for sql, warning in [("DROP TABLE items", "This drops items"),
                         ("TRUNCATE items", "This empties items"),
                         ("DELETE FROM items WHERE 1=1", "every row of items")]:
        shown = page.await_text(f"{ask(gateway, sql).card}.dangerous", "Deletes 3 rows")
        assert warning in shown

    small = ask(gateway, "INSERT INTO notes SELECT status FROM orders WHERE id = 1")
    shown = page.await_text(f"{small.card}:not(.dangerous)", "Inserts 1 row")
    assert "INSERT on notes. It only reads orders." in shown


def test_a_card_shows_its_impact(page, gateway):
    update = ask(gateway, "UPDATE orders SET status = 'paid' WHERE id <= 7")
    delete = ask(gateway, "DELETE FROM orders WHERE id = 1")
    unknown = ask(gateway, "DELETE FROM orders WHERE random() < 0.5")

    page.await_text(update.card, "Changes 7 rows")
    assert page.texts(f"{update.card} th") == ["id", "status", "total"]
    assert page.texts("del") == ["new"] * 5 and page.texts("ins") == ["paid"] * 5
    shown = page.await_text(delete.card, "also deletes 2 rows in items")
    assert "tell_billing" in shown
    why = gateway.approvals(3)[-1]["impact"]["why"]
    assert why and page.await_text(unknown.card, f"is unknown: {why}")


def test_a_transaction_takes_two_answers(page, gateway, database):
    def migrate():
        with gateway.connect("sales", autocommit=False) as connection:
            connection.execute("INSERT INTO notes VALUES ('a'), ('b')")
            connection.execute("UPDATE notes SET body = 'c' WHERE body = 'a'")

    write = send(gateway, migrate)
    await_impacts(page, 1)
    page.press("j")
    page.settled(".approve-transaction")
    page.press("t")

    page.await_text(".card", "Commit on the sales database?")
    inserted, updated = page.texts(".card .written li")
    assert inserted.endswith("(2 rows)") and updated.endswith("(1 row)")
    assert not page.texts(".approve-transaction") and not database.query("SELECT * FROM notes")
    page.click(".approve")
    write.result(30)
    assert database.query("SELECT * FROM notes ORDER BY 1") == [("b",), ("c",)]


@slow
def test_a_standing_approval_is_listed_until_it_is_revoked(page, gateway):
    sql = "INSERT INTO notes VALUES ('again')"
    with gateway.connect("sales") as connection:
        first = send(gateway, connection.execute, sql)
        await_impacts(page, 1)
        page.press("jf")
        page.click(".approve-standing")
        first.result(30)
        connection.execute(sql)
        shown = page.await_text("#standing", "INSERT on notes in sales")
        assert "Ends in 10 min" in shown or "Ends in 9 min" in shown

        page.click(".revoke")

        page.await_count(".revoke", 0)
        asked_again = send(gateway, connection.execute, sql)
        call(gateway, "POST", "reject", id=asked_again.id)
        error_of(asked_again)


@slow
def test_the_page_kills_a_session_and_pauses_an_alias(page, gateway):
    reports = "#aliases .row:last-child"
    wait_for(lambda: not gateway.children(), "the earlier sessions to end")
    with gateway.connect("reports", application_name="runaway") as connection:
        page.click("#show-sessions")
        page.await_text("#sessions", "runaway on reports")
        page.click(".kill")
        page.await_count(".kill", 0)
        with pytest.raises(psycopg.OperationalError):
            connection.execute("SELECT 1")

    page.click(f"{reports} .pause")
    page.await_text(reports, "paused")
    with pytest.raises(psycopg.OperationalError, match="paused"):
        gateway.connect("reports")
    page.click(f"{reports} .pause")
    page.await_text(f"{reports} .pause", "Pause")
    assert gateway.query("reports", "SELECT 1") == [(1,)]


def test_a_write_raises_a_notification_while_the_page_is_behind(page, gateway):
    page.driver.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["notifications"]})
    page.script("""document.hasFocus = () => false;
                   window.Notification = class extends Notification {
                     constructor(...given) { super(...given); window.raised = this; }
                   };""")

    insert(gateway, "a secret value")

    raised = wait_for(lambda: page.script("return window.raised && [raised.title, raised.body]"))
    assert raised == ["Run on the sales database?", "an unnamed client waits: INSERT on notes"]
    page.script("delete document.hasFocus")


def test_activity_shows_what_an_agent_ran_and_what_was_refused(page, gateway):
    with gateway.connect("reports", application_name="analyst") as connection:
        connection.execute("SELECT id FROM orders")
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT * FROM items")
    gateway.query("reports", "SELECT 'somebody else'")

    page.press("/ANALYST reports")
    page.await_count("#activity .entry", 2)
    refused, ran = page.texts("#activity .entry")
    assert "ran: 9 rows" in ran and "analyst on reports" in ran and "SELECT id FROM orders" in ran
    assert "refused" in refused and "table_denied" in refused and "FROM items" in refused
    page.click("#only-refused")
    wait_for(lambda: page.texts("#activity .entry") == [refused], "the refusal alone")
    page.click("#only-refused")
    page.find("#filter").clear()


@slow
@pytest.mark.parametrize("rotation", ["3M", "100M"])
def test_activity_reads_only_the_end_of_the_trail(hosts, rotation):
    def found(words):
        activity = json.loads(call(gateway, "GET", "activity", filter=words).text)
        return [request["sql"].split()[1] for request, *_ in activity["entries"]], activity

    with serve([hosts.create("sqlite").rule("logs")], "--audit-rotate", rotation) as gateway:
        with gateway.connect("logs") as connection:
            connection.execute("SELECT 'oldest'")
            assert found("oldest")[1]["isWhole"]
            for number in range(40):
                connection.execute(f"SELECT {number} -- bulky{' ' * 250000}")
            for number in range(101):
                connection.execute(f"SELECT {number} AS small")

        assert found("small")[0] == [str(number) for number in range(100, 0, -1)]
        assert found("bulky")[0] == [str(number) for number in range(39, 39 - 33, -1)]
        entries, activity = found("oldest")
        assert not entries and not activity["isWhole"] and activity["searchedBackTo"]
