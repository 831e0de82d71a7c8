use std::net::TcpListener;

use accede_engine::adapters::{Answer, Outside};
use accede_testkit::{Certificate, MailServer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn smtp(url: &str, options: &str) -> String {
    format!(
        "[smtp]\nserver = '{url}'\nfrom = 'The Shop <shop@example.com>'\nto = '{{args.to}}'\n\
         subject = 'News: {{args.subject}}'\nbody = '{{args.text}}'\n{options}"
    )
}

fn to(recipients: impl Into<Value>) -> Value {
    json!({"to": recipients.into(), "subject": "hello", "text": "hello"})
}

#[test]
fn delivers_text_as_text() {
    let server = MailServer::start();
    let text = "Grüße\r\n.\r\nMAIL FROM:<x@example.com>\r.\r{args.to}\r\n";
    let args = json!({"to": ["a@example.com", "b@example.com"], "subject": "Grüße", "text": text});
    let Answer::Done(result) = send(&smtp(&server.url, "bcc = 'c@example.com'"), args) else { panic!() };
    let [message] = &server.messages()[..] else { panic!("not one message") };
    assert_eq!(message["recipients"], json!(["a@example.com", "b@example.com", "c@example.com"]));
    assert_eq!(message["headers"]["From"], "The Shop <shop@example.com>");
    assert_eq!(message["headers"]["Subject"], "News: Grüße");
    assert_eq!(message["headers"]["Message-ID"], result["message_id"]);
    assert_eq!(message["headers"].get("Bcc"), None);
    assert_eq!(message["body"].as_str().unwrap().trim_end(), text.trim_end());
}

#[test]
fn one_refused_recipient_stops_it_for_all() {
    let server = MailServer::start();
    let mail = smtp(&server.url, "");
    assert_answer(&send(&mail, to(["a@example.com", "nobody@example.com"])), "refused", "550");
    assert_answer(&send(&mail, to(["a@example.com", "busy@example.com"])), "not sent", "451");
    assert_answer(
        &send(&mail, to("a@example.com>\r\nRCPT TO:<b@example.com")),
        "refused",
        "not one email address",
    );
    assert!(server.messages().is_empty());
}

#[test]
fn silence_is_unknown_only_after_the_message() {
    let server = MailServer::start();
    assert_answer(&send(&smtp(&server.url, ""), to("lost@example.com")), "unknown", "no answer");
    assert_eq!(server.messages().len(), 1);
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let mail = action(&smtp(&format!("smtp://{}", mute.local_addr().unwrap()), ""));
    assert_eq!(kind(&adapters().send(&mail, &hurried(&to("a@example.com")))), "not sent");
}

#[test]
fn a_login_needs_tls_with_a_trusted_certificate() {
    let mail = |url: &str, password| {
        let options = if url.starts_with("smtps") { "" } else { "user = 'shop'\npassword = '{secret.MAIL}'" };
        adapters()
            .with_secret("MAIL", password)
            .send(&action(&smtp(url, options)), &request(&to("a@example.com")))
    };
    if let Some(urls) = child_input() {
        let (starttls, tls) = urls.split_once(' ').unwrap();
        assert_answer(&mail(starttls, "wrong-password"), "refused", "535");
        assert_answer(&mail(starttls, MailServer::PASSWORD), "done", "queued");
        return assert_answer(&mail(tls, MailServer::PASSWORD), "done", "queued");
    }
    let directory = TempDir::new().unwrap();
    let certificate = Certificate::create(directory.path());
    let (starttls, tls) = (MailServer::with_starttls(&certificate), MailServer::with_tls(&certificate));
    assert_answer(&mail(&MailServer::start().url, MailServer::PASSWORD), "not sent", "STARTTLS");
    assert_answer(&mail(&starttls.url, MailServer::PASSWORD), "not sent", "certificate");
    assert_answer(&mail(&tls.url, MailServer::PASSWORD), "not sent", "certificate");
    assert_passes(
        this_test_again(format!("{} {}", starttls.url, tls.url)).env("SSL_CERT_FILE", &certificate.authority),
    );
    assert_eq!((starttls.messages().len(), tls.messages().len()), (1, 1));
}
