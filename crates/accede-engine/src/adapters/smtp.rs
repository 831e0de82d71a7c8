//! Email. Nothing has happened until the message's last line, and a lost reply after it is unknown.

use std::error::Error;
use std::time::{Duration, Instant};

use accede_core::action::{Mail, Smtp};
use lettre::Message;
use lettre::message::header::{ContentTransferEncoding, ContentType};
use lettre::message::{Body, Mailbox};
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{SmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{self, commands};
use serde_json::{Value, json};
use ureq::http::Uri;

use super::{Answer, Attempt};
use accede_ledger::network::is_loopback;

pub fn send(smtp: &Smtp, attempt: &Attempt) -> Result<Value, Answer> {
    let mail = smtp.mail(&attempt.scope()).map_err(Answer::Refused)?;
    let message_id = message_id(&attempt.idempotency_key(), &mail.from);
    let message = compose(mail, &message_id).map_err(|cause| Answer::Refused(cause.to_string()))?;
    let mut session = Session::open(smtp, attempt)?;
    let envelope = message.envelope();
    session
        .before_message(|server| server.command(commands::Mail::new(envelope.from().cloned(), Vec::new())))?;
    // One refused recipient stops it for all, so that it is never half sent.
    for recipient in envelope.to() {
        session
            .before_message(|server| server.command(commands::Rcpt::new(recipient.clone(), Vec::new())))?;
    }
    let ready = session.before_message(|server| server.command(commands::Data))?;
    if !ready.has_code(354) {
        return Err(Answer::not_sent(format!("the mail server answered DATA with {}", ready.code())));
    }
    session.renew_timeout()?;
    let reply = match session.server.message(&message.formatted()) {
        Ok(reply) if reply.has_code(250) => reply.message().collect::<Vec<_>>().join(" "),
        Err(cause) if cause.status().is_some() => return Err(no_effect(cause)),
        Ok(reply) => {
            return Err(Answer::unknown(format!(
                "the mail server answered the message with {}",
                reply.code()
            )));
        }
        Err(cause) => return Err(Answer::unknown(format!("no answer from the mail server: {cause}"))),
    };
    // The message is accepted, whatever becomes of the goodbye.
    let _ = session.server.set_timeout(Some(Duration::from_secs(1))).map(|()| session.server.quit());
    Ok(json!({ "message_id": message_id, "reply": reply }))
}

struct Session {
    server: SmtpConnection,
    deadline: Instant,
}

impl Session {
    fn open(smtp: &Smtp, attempt: &Attempt) -> Result<Self, Answer> {
        let timeout = attempt.request.timeout;
        let deadline = Instant::now() + timeout;
        let fill = |template: &str| attempt.scope().text(template).map_err(Answer::Refused);
        let uri: Uri = fill(&smtp.server)?.parse().unwrap_or_default();
        let (Some(scheme @ ("smtp" | "smtps")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            return Err(Answer::not_sent("`server` must be smtp://HOST[:PORT] or smtps://HOST[:PORT]"));
        };
        let host = host.trim_matches(['[', ']']);
        let wrapped = scheme == "smtps";
        let starttls = !wrapped && smtp.starttls.unwrap_or(!is_loopback(host) || smtp.user.is_some());
        let tls = (wrapped || starttls)
            .then(|| TlsParameters::new(host.to_owned()))
            .transpose()
            .map_err(no_effect)?;
        let address = (host, uri.port_u16().unwrap_or(if wrapped { 465 } else { 587 }));
        let name = ClientId::default();
        let server =
            SmtpConnection::connect(address, Some(timeout), &name, tls.as_ref().filter(|_| wrapped), None);
        let mut session = Self { server: server.map_err(no_effect)?, deadline };
        if let Some(tls) = tls.filter(|_| starttls) {
            session.before_message(|server| server.starttls(&tls, &name))?;
        }
        if let (Some(user), Some(password)) = (&smtp.user, &smtp.password) {
            let credentials = Credentials::new(fill(user)?, fill(password)?);
            session.before_message(|server| server.auth(DEFAULT_MECHANISMS, &credentials))?;
        }
        Ok(session)
    }

    fn renew_timeout(&mut self) -> Result<(), Answer> {
        // A socket refuses a timeout of zero, which is what is left once the deadline has passed.
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.server.set_timeout(Some(left)).map_err(|_| Answer::not_sent("the mail server was too slow"))
    }

    fn before_message<T>(
        &mut self,
        step: impl FnOnce(&mut SmtpConnection) -> Result<T, smtp::Error>,
    ) -> Result<T, Answer> {
        self.renew_timeout()?;
        step(&mut self.server).map_err(no_effect)
    }
}

fn no_effect(cause: smtp::Error) -> Answer {
    let reason = format!("the mail server did not take it: {cause}");
    if cause.is_permanent() { Answer::Refused(reason) } else { Answer::not_sent(reason) }
}

/// The same on every attempt, so that a person can search the server's log for it.
fn message_id(key: &str, from: &str) -> String {
    let key = key.replace(|next: char| !next.is_ascii_alphanumeric(), "-");
    format!("<{key}.accede@{}>", from.rsplit('@').next().unwrap_or_default())
}

fn compose(mail: Mail, message_id: &str) -> Result<Message, Box<dyn Error>> {
    let mailbox = |address: &String| address.parse().map(|address| Mailbox::new(None, address));
    let mut builder = Message::builder()
        .message_id(Some(message_id.to_owned()))
        .from(Mailbox::new(mail.from_name, mail.from.parse()?))
        .subject(mail.subject)
        .header(ContentType::TEXT_PLAIN);
    for address in &mail.to {
        builder = builder.to(mailbox(address)?);
    }
    for address in &mail.cc {
        builder = builder.cc(mailbox(address)?);
    }
    for address in &mail.bcc {
        builder = builder.bcc(mailbox(address)?);
    }
    // Quoted-printable leaves no bare carriage return that a server could take for the message's end.
    let body = Body::new_with_encoding(mail.body, ContentTransferEncoding::QuotedPrintable);
    Ok(builder.body(body.map_err(|_| "the body cannot be encoded")?)?)
}
