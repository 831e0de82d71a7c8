//! HTTP requests, and what each status proves.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use accede_core::action::{Http, HttpRequest, KeyStyle, Method};
use accede_core::{Context, Error, Result};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::{Value, json};
use ureq::Body;
use ureq::http::{self, Response, Uri};

use super::network::watched_agent;
use super::{Answer, Attempt, Lookup, parse_reply, too_large};

const BODY_LIMIT: u64 = 1 << 20;
const REDIRECT_LIMIT: usize = 5;
const ETAG_TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(7 * 86_400);

pub fn send(http: &Http, attempt: &Attempt) -> Result<Value, Answer> {
    let mut request = http.request(&attempt.scope(), Method::Post).map_err(Answer::Refused)?;
    if let Some(style) = http.idempotent {
        let key = attempt.idempotency_key();
        let key = if style == KeyStyle::Ietf { Value::from(key).to_string() } else { key };
        request.headers.entry("idempotency-key".into()).or_insert(key);
    }
    let mut response = exchange(&request, attempt.request.timeout)?;
    let status = response.status().as_u16();
    if response.status().is_success() {
        // The status proves the effect, even if the body is lost.
        return Ok(match read(&mut response) {
            Ok(body) if body != "" => body,
            Err(ureq::Error::BodyExceedsLimit(_)) => too_large(),
            _ => {
                json!({ "status": status, "location": header(&response, "location"), "etag": header(&response, "etag") })
            }
        });
    }
    let (reason, retry_after) = (describe(&mut response), retry_after(&response));
    Err(match status {
        408 | 425 | 429 => Answer::NotSent { reason, retry_after },
        // An earlier request with this key is still running.
        409 if http.idempotent.is_some() => Answer::Unknown { reason, retry_after },
        307 | 308 | 400..=451 => Answer::Refused(reason),
        // A gateway says 502, 503 or 504 of work that it has passed on; a form says 302 or 303 once it has acted.
        _ => Answer::Unknown { reason, retry_after },
    })
}

pub fn lookup(http: &Http, attempt: &Attempt) -> Result<Lookup, Answer> {
    let request = http.request(&attempt.scope(), Method::Get).map_err(Answer::Refused)?;
    let mut response = exchange(&request, attempt.request.timeout)?;
    let reply = match response.status().as_u16() {
        200 if header(&response, "content-type").is_some_and(|kind| kind.starts_with("text/html")) => {
            return Ok(Lookup::Unknown("the answer is a web page, perhaps to log in".into()));
        }
        200 => read(&mut response).map_err(Answer::unknown)?,
        // A search says "none" with an empty list; its 404 means a wrong URL.
        404 if http.matches.is_none() => return Ok(Lookup::Absent),
        _ => return Ok(Lookup::Unknown(describe(&mut response))),
    };
    if let Some(path) = &http.matches {
        let matches = path.split('.').try_fold(&reply, |value, name| value.get(name)).cloned();
        return Ok(matches
            .map_or_else(|| Lookup::Unknown(format!("the answer has no `{path}`")), Lookup::from_reply));
    }
    Ok(match ["data", "results", "hits"].into_iter().find(|name| reply[name] == json!([])) {
        Some(name) => {
            Lookup::Unknown(format!("this looks like a search: give the lookup `matches = \"{name}\"`"))
        }
        None => Lookup::from_reply(reply),
    })
}

/// Unlike an effect, a read is worth nothing without its whole body.
pub fn fetch(http: &Http, attempt: &Attempt) -> Result<Value, Answer> {
    let request = http.request(&attempt.scope(), Method::Get).map_err(Answer::Refused)?;
    let mut response = exchange(&request, attempt.request.timeout)?;
    match response.status().as_u16() {
        200..=299 => {
            read(&mut response).map_err(|cause| Answer::unknown(format!("no whole answer: {cause}")))
        }
        _ => Err(Answer::unknown(describe(&mut response))),
    }
}

pub fn etag(url: &str) -> Result<Option<String>> {
    // Not HEAD, which many servers refuse or answer with other headers. The body stays unread.
    let request = HttpRequest { method: Method::Get, url: url.to_owned(), headers: [].into(), body: None };
    let response =
        exchange(&request, ETAG_TIMEOUT).map_err(Answer::into_reason).context(format!("read {url}"))?;
    match response.status().as_u16() {
        200..=299 => Ok(header(&response, "etag").map(String::from)),
        404 | 410 => Ok(None),
        _ => Err(Error::failed("failed", format!("could not read {url}: HTTP {}", response.status()))),
    }
}

/// Sends the request, and repeats it only where a redirect asks for that within the same origin.
fn exchange(request: &HttpRequest, timeout: Duration) -> Result<Response<Body>, Answer> {
    let started = Instant::now();
    let mut uri: Uri = request.url.parse().map_err(|cause| Answer::Refused(format!("bad URL: {cause}")))?;
    for _ in 0..=REDIRECT_LIMIT {
        let response = send_once(request, &uri, timeout.saturating_sub(started.elapsed()))?;
        let repeats =
            matches!((response.status().as_u16(), request.method), (307 | 308, _) | (301, Method::Get));
        match header(&response, "location").filter(|_| repeats).and_then(|target| same_origin(&uri, target)) {
            Some(next) => uri = next,
            None => return Ok(response),
        }
    }
    Err(Answer::unknown(format!("more than {REDIRECT_LIMIT} redirects")))
}

/// Each request has a new connection: on a reused one, a failure could not be told from a lost reply.
fn send_once(request: &HttpRequest, uri: &Uri, timeout: Duration) -> Result<Response<Body>, Answer> {
    let (agent, connected) = watched_agent(&request.url, timeout);
    let mut builder = http::Request::builder().uri(uri).method(match request.method {
        Method::Get => http::Method::GET,
        Method::Post => http::Method::POST,
        Method::Put => http::Method::PUT,
        Method::Patch => http::Method::PATCH,
        Method::Delete => http::Method::DELETE,
    });
    for (name, value) in &request.headers {
        builder = builder.header(name, value);
    }
    let malformed = |cause| Answer::Refused(format!("bad request: {cause}"));
    let outcome = match &request.body {
        Some(body) => {
            let request = builder.body(body.as_str()).map_err(malformed)?;
            agent.run(agent.configure_request(request).allow_non_standard_methods(true).build())
        }
        None => agent.run(builder.body(()).map_err(malformed)?),
    };
    outcome.map_err(|cause| match connected.load(Ordering::Relaxed) {
        true => Answer::unknown(format!("no answer: {cause}")),
        false => {
            Answer::not_sent(format!("could not connect to {}: {cause}", uri.host().unwrap_or_default()))
        }
    })
}

fn same_origin(current: &Uri, target: &str) -> Option<Uri> {
    let origin = format!("{}://{}", current.scheme()?, current.authority()?);
    let path = target.strip_prefix(&origin).unwrap_or(target);
    (path.starts_with('/') && !path.starts_with("//")).then(|| format!("{origin}{path}").parse().ok())?
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn read(response: &mut Response<Body>) -> Result<Value, ureq::Error> {
    response.body_mut().with_config().limit(BODY_LIMIT).read_to_vec().map(|bytes| parse_reply(&bytes))
}

fn describe(response: &mut Response<Body>) -> String {
    let detail = match header(response, "location").filter(|_| response.status().is_redirection()) {
        Some(target) => format!("the redirect to {target} was not followed"),
        None => match read(response) {
            Ok(Value::String(text)) => text,
            other => other.map(|body| body.to_string()).unwrap_or_default(),
        },
    };
    format!("HTTP {}{}{detail}", response.status(), if detail.is_empty() { "" } else { ": " })
}

/// Either a number of seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = header(response, "retry-after")?.trim();
    let wait = text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })?;
    Some(wait.min(LONGEST_RETRY_AFTER))
}
