use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use accede_engine::adapters::{Answer, Lookup, Outside, Request};
use accede_testkit::{Certificate, Receiver, Reply, free_port};
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

fn http(receiver: &Receiver, path: &str, options: &str) -> String {
    format!("[http]\nurl = '{}'\n{options}", receiver.url(path))
}

fn always(reply: Reply) -> Receiver {
    Receiver::answering(move |_| reply.clone())
}

#[test]
fn posts_the_arguments_with_the_key_in_the_ietf_style() {
    let receiver = Receiver::start();
    let args = json!({"id": "a/b?c#d é", "etag": "v1"});
    let options =
        "idempotent = true\nif_match = '{args.etag}'\nheaders = { Authorization = 'Bearer {secret.TOKEN}' }";
    assert_eq!(
        send(&http(&receiver, "/orders/{args.id}", options), args.clone()),
        Answer::Done(json!({"id": 1}))
    );
    let [seen] = &receiver.requests()[..] else { panic!("not one request") };
    assert_eq!((&*seen.method, &*seen.target, seen.json()), ("POST", "/orders/a%2Fb%3Fc%23d%20%C3%A9", args));
    assert_eq!(seen.headers["idempotency-key"], "\"k1\"");
    assert_eq!(seen.headers["if-match"], "\"v1\"");
    assert_eq!(seen.headers["content-type"], "application/json");
    assert_eq!(seen.headers["authorization"], format!("Bearer {SECRET}"));
}

#[test]
fn posts_a_form_with_the_key_in_the_stripe_style() {
    let receiver = Receiver::start();
    let options = "idempotent = 'stripe'\nencoding = 'form'\nbody = { amount = '{args.amount}', tags = ['#{args.note}'] }";
    send(&http(&receiver, "/", options), json!({"amount": 5, "note": "a&amount=9"}));
    let seen = &receiver.requests()[0];
    assert_eq!(
        (&*seen.headers["idempotency-key"], &*seen.body),
        ("k1", "amount=5&tags%5B0%5D=%23a%26amount%3D9")
    );
}

#[test]
fn an_undo_is_addressed_by_the_result() {
    let receiver = always(Reply::new(204, ""));
    let (args, result) = (json!({}), json!({"id": 7}));
    for options in ["method = 'DELETE'", "method = 'DELETE'\nbody = { id = '{result.id}' }"] {
        let undo = action(&http(&receiver, "/orders/{result.id}", options));
        assert_answer(
            &adapters().send(&undo, &Request { result: Some(&result), ..request(&args) }),
            "done",
            "204",
        );
    }
    let seen = receiver.requests();
    assert_eq!((&*seen[0].method, &*seen[0].target, &*seen[0].body), ("DELETE", "/orders/7", ""));
    assert_eq!(seen[1].json(), result);
}

#[test]
fn each_status_proves_only_so_much_and_nothing_is_retried() {
    let receiver = Receiver::answering(|request| Reply::new(request.target[1..].parse().unwrap(), ""));
    let table: [(&str, &[u16]); 4] = [
        ("done", &[200, 201, 202, 204]),
        ("refused", &[400, 401, 403, 404, 409, 412, 422]),
        ("not sent", &[408, 425, 429]),
        ("unknown", &[301, 302, 303, 499, 500, 502, 503, 504]),
    ];
    for (expected, statuses) in table {
        for status in statuses {
            let before = receiver.count();
            assert_answer(
                &send(&http(&receiver, &format!("/{status}"), ""), json!({})),
                expected,
                &status.to_string(),
            );
            assert_eq!(receiver.count(), before + 1);
        }
    }
    assert_answer(&send(&http(&receiver, "/409", "idempotent = true"), json!({})), "unknown", "409");
}

#[test]
fn retry_after_is_read_as_seconds_or_a_date() {
    let in_an_hour = jiff::Timestamp::now() + Duration::from_secs(3630);
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&in_an_hour).unwrap();
    for (text, minutes) in
        [("120", Some(2)), (&date, Some(60)), ("Sun, 06 Nov 1994 08:49:37 GMT", Some(0)), ("soon", None)]
    {
        let receiver = always(Reply::new(429, "").header("Retry-After", text));
        let Answer::NotSent { retry_after, .. } = send(&http(&receiver, "/", ""), json!({})) else {
            panic!()
        };
        assert_eq!(retry_after.map(|wait| wait.as_secs() / 60), minutes, "{text}");
    }
}

#[test]
fn a_failure_is_unknown_once_a_connection_stood() {
    let closed = format!("http = {{ url = 'http://127.0.0.1:{}' }}", free_port());
    assert_answer(&send(&closed, json!({})), "not sent", "could not connect");
    let lost = always(Reply::lost());
    assert_answer(&send(&http(&lost, "/", ""), json!({})), "unknown", "no answer");
    assert_eq!(lost.count(), 1);
    let slow = Receiver::answering(|_| {
        thread::sleep(Duration::from_secs(20));
        Reply::new(200, "")
    });
    assert_answer(
        &adapters().send(&action(&http(&slow, "/", "")), &hurried(&json!({}))),
        "unknown",
        "timeout",
    );
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = Receiver::start();
    let target = elsewhere.url("/");
    let receiver = Receiver::answering(move |request| match &*request.target {
        "/old" => Reply::new(308, "").header("Location", "/new"),
        "/away" => Reply::new(307, "").header("Location", &target),
        "/short" => Reply::new(307, "").header("Location", &target["http:".len()..]),
        "/loop" => Reply::new(307, "").header("Location", "/loop"),
        _ => Reply::new(200, &request.body),
    });
    let post = |path| send(&http(&receiver, path, ""), json!([1]));
    assert_eq!(post("/old"), Answer::Done(json!([1])));
    assert_answer(&post("/away"), "refused", "not followed");
    assert_answer(&post("/short"), "refused", "not followed");
    assert_answer(&post("/loop"), "unknown", "redirects");
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn an_echoed_secret_is_redacted() {
    for status in [200, 400, 500] {
        let receiver = Receiver::answering(move |request| {
            let token = &request.headers["token"];
            Reply::new(status, json!({"url": request.target, token: [token], "body": request.body}))
        });
        let text = http(
            &receiver,
            "/?t={secret.TOKEN}",
            "headers = { Token = '{secret.TOKEN}' }\nbody = ['{secret.TOKEN}']",
        );
        for shown in [format!("{:?}", send(&text, json!({}))), format!("{:?}", lookup(&text))] {
            assert!(shown.matches("[redacted]").count() == 4 && !shown.contains("s3cret"), "{shown}");
        }
    }
    let hook = Receiver::answering(|request| Reply::new(404, &request.target));
    let adapters = adapters().with_secret("HOOK", &hook.url("/hooks/private-path"));
    let answer = adapters.send(&action("http = { url = '{secret.HOOK}' }"), &request(&json!({})));
    assert_eq!(answer, Answer::Refused("HTTP 404 Not Found: /[redacted]".into()));
}

#[test]
fn nothing_leaves_with_a_missing_secret_or_a_broken_header() {
    let receiver = Receiver::start();
    assert_answer(
        &send(&http(&receiver, "/{secret.UNSET_SECRET}", ""), json!({})),
        "not sent",
        "UNSET_SECRET",
    );
    let text = http(&receiver, "/", "headers = { Note = '{args.note}' }");
    assert_answer(&send(&text, json!({"note": "a\r\nOther: b"})), "refused", "line break");
    assert_eq!(receiver.count(), 0);
}

#[test]
fn a_lookup_tells_found_from_absent_from_unclear() {
    let found = Some(Lookup::Found(json!({"id": 1})));
    for (status, body, options, expected) in [
        (200, r#"{"id": 1}"#, "", found.clone()),
        (200, r#"{"data": [{"id": 1}]}"#, "matches = 'data'", found),
        (404, "", "", Some(Lookup::Absent)),
        (200, "[]", "", Some(Lookup::Absent)),
        (200, r#"{"data": []}"#, "matches = 'data'", Some(Lookup::Absent)),
        (200, r#"{"data": []}"#, "", None),
        (200, "{}", "matches = 'data'", None),
        (200, "", "", None),
        (401, "", "", None),
        (500, "", "", None),
    ] {
        let receiver = always(Reply::new(status, body));
        let answer = Some(lookup(&http(&receiver, "/{key}", options)));
        assert_eq!(
            answer.filter(|answer| !matches!(answer, Lookup::Unknown(_))),
            expected,
            "{status} {body}"
        );
        assert_eq!((&*receiver.requests()[0].method, &*receiver.requests()[0].target), ("GET", "/k1"));
    }
}

#[test]
fn a_web_page_is_not_a_found_effect() {
    let receiver = always(Reply::new(200, "<p>Log in").header("Content-Type", "text/html; charset=utf-8"));
    assert!(matches!(lookup(&http(&receiver, "/", "")), Lookup::Unknown(_)));
}

#[test]
fn reads_an_etag() {
    let etag = |reply| adapters().etag(&always(reply).url("/"));
    assert_eq!(etag(Reply::new(200, "x").header("ETag", "\"41\"")), Ok(Some("\"41\"".into())));
    assert_eq!(etag(Reply::new(200, "x")), Ok(None));
    assert_eq!(etag(Reply::new(404, "")), Ok(None));
    assert!(etag(Reply::new(500, "").header("ETag", "\"41\"")).is_err());
}

const HTTPS_SERVER: &str = r#"
import http.server, ssl, sys, threading
class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
    def log_message(self, *_): pass
server = http.server.HTTPServer(("127.0.0.1", 0), Echo)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[1:])
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
"#;

#[test]
fn https_needs_a_trusted_certificate() {
    let post = |port: &str| send(&format!("http = {{ url = 'https://localhost:{port}' }}"), json!([1]));
    if let Some(port) = child_input() {
        return assert_eq!(post(&port), Answer::Done(json!([1])));
    }
    let directory = TempDir::new().unwrap();
    let Certificate { authority, certificate, key } = Certificate::create(directory.path());
    let mut server = Command::new("python3");
    server.args(["-c", HTTPS_SERVER]).args([certificate, key]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = server.spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_answer(&post(&port), "not sent", "certificate");
    assert_passes(this_test_again(&port).env("SSL_CERT_FILE", authority));
    server.wait().unwrap();
}
