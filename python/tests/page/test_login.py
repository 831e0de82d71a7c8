"""Only a person gets in, and only the page itself can act for them."""

import http.server
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from .project import eventually


def log_in(tab, token):
    tab.get_by_label("Your token").fill(token)
    tab.get_by_role("button", name="Log in").click()


def test_a_persons_token_logs_in_until_it_is_revoked(shop, visitor):
    shop.propose("laptops", proposed_effects=[{"effect": "place-order", "args": {"amount": 5}}])
    visitor.goto(shop.url)
    for path in ["/v1/inbox", "/whoami"]:
        assert shop.request(path)[0] == 401
    log_in(visitor, "accede_0")
    expect(visitor.get_by_role("alert")).to_contain_text("never issued")
    log_in(visitor, shop.token("bot", "--agent"))
    expect(visitor.get_by_role("alert")).to_contain_text("Only a person's token")
    assert shop.request("/login", authorization=f"Bearer {shop.token('runner', '--worker')}")[0] == 403

    log_in(visitor, shop.token("guest"))
    expect(visitor.get_by_text("Only an owner can approve it.")).to_be_visible()
    expect(visitor.get_by_role("button", name="Approve")).to_have_count(0)
    [cookie] = visitor.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    shop.ok("token", "revoke", "guest")
    shop.token("guest")
    expect(visitor.get_by_text("Your login has ended.")).to_be_visible()
    assert "laptops" not in visitor.content()


def test_the_link_is_opened_through_a_private_file_and_works_once(shop, visitor, browser):
    forwarder = Path(eventually(lambda: shop.sent("opened")).strip())
    assert stat.S_IMODE(forwarder.stat().st_mode) == 0o600
    code = shop.link.split("=")[1]
    assert shop.request("/v1/inbox", authorization=f"Bearer {code}")[0] == 401
    visitor.goto(forwarder.as_uri())
    expect(visitor.get_by_text("Nothing needs you")).to_be_visible()
    assert code not in visitor.url
    assert not forwarder.exists()
    with browser.new_context() as other:
        (second := other.new_page()).goto(shop.link)
        expect(second.get_by_text("This link was used already")).to_be_visible()


def test_an_agent_gets_no_link(shop):
    assert (
        shop.run("serve", "--open", "--listen", "127.0.0.1:0", agent="bot")["error"]["code"] == "person-only"
    )


def halves(tab):
    [cookie] = tab.context.cookies()
    key = tab.evaluate("localStorage.getItem('accede-login')")
    return {"cookie": f"{cookie['name']}={cookie['value']}", "authorization": f"Login {key}"}


def test_logging_out_ends_the_login_on_the_server(shop, tab):
    for log_in_again in [lambda: log_in(tab, shop.token("guest")), lambda: None]:
        expect(tab.get_by_text("Nothing needs you")).to_be_visible()
        login = halves(tab)
        assert shop.request("/whoami", **login)[0] == 200
        tab.get_by_role("button", name="Log out").click()
        expect(tab.get_by_label("Your token")).to_be_visible()
        assert shop.request("/whoami", **login)[0] == 401
        log_in_again()


@pytest.fixture
def other_site():
    """A web server on another port, as an agent's work might start. It keeps the cookies that it is sent."""
    cookies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["cookie"])
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>another site")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", cookies
        server.shutdown()


def test_another_site_can_neither_call_nor_frame_the_page_nor_use_its_cookie(shop, tab, other_site):
    url, cookies = other_site
    login, other = halves(tab), tab.context.new_page()
    other.goto(url)
    field = """<input name='{"name":"launch","amount":9,"unit":"' value='"}'>"""
    other.set_content(
        f"<form action={shop.url}/v1/budget/set method=post enctype=text/plain>{field}<button>Go"
    )
    with other.expect_response("**/v1/budget/set") as answer:
        other.get_by_role("button").click()
    assert answer.value.status == 403
    assert shop.ok("budget", "show", "launch")["limit"] == "1000"

    other.goto(url)
    with other.expect_console_message(lambda note: "frame-ancestors" in note.text):
        other.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))", shop.url
        )

    assert cookies[0] == login["cookie"]
    for half in login:
        assert shop.request("/whoami", **{half: login[half]})[0] == 401
    assert shop.request("/whoami", **login, origin=shop.url)[0] == 200
    assert shop.request("/whoami", **login, origin=url)[0] == 403
    assert shop.request("/login", authorization=f"Bearer {shop.token('guest')}", origin=url)[0] == 403
    assert shop.request("/", "GET", host="elsewhere.example")[0] == 403


def test_the_page_says_that_the_server_is_gone_and_comes_back_with_it(shop, visitor):
    visitor.goto(shop.url)
    log_in(visitor, shop.token("owner"))
    expect(visitor.get_by_text("Nothing needs you")).to_be_visible()
    shop.stop()
    expect(visitor.get_by_text("The server does not answer.")).to_be_visible()
    shop.propose("greeting", {"hello.txt": "good morning\n"})
    shop.serve(address=shop.url.removeprefix("http://"))
    expect(visitor.locator(".line.added")).to_contain_text("good morning")
    expect(visitor.get_by_text("The server does not answer.")).to_have_count(0)


def test_a_ledger_that_fails_is_reported_and_logs_nobody_out(shop, tab):
    file = shop.root / ".git/accede/ledger.db"
    with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as ledger:
        ledger.execute("ALTER TABLE records RENAME TO away")
        tab.get_by_role("link", name="Budgets").click()
        expect(tab.get_by_role("alert")).to_contain_text("The server cannot do its work.")
        ledger.execute("ALTER TABLE away RENAME TO records")
    expect(tab.locator(".figure")).to_contain_text("1,000 EUR left")
    expect(tab.get_by_role("alert")).to_have_count(0)
