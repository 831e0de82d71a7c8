use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// How many requests came before it.
    pub index: usize,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    status: Option<u16>,
    headers: String,
    body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status: Some(status), headers: String::new(), body: body.to_string() }
    }

    /// Closes the connection without a word.
    pub fn lost() -> Self {
        Self { status: None, ..Self::new(0, "") }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

/// An HTTP server that keeps every request. It records each before answering, and the answer may block.
pub struct Receiver {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
    stopped: Arc<AtomicBool>,
}

impl Receiver {
    /// Answers each request with `{"id": N}`, counting from 1.
    pub fn start() -> Self {
        Self::answering(|request| Reply::new(200, json!({ "id": request.index + 1 })))
    }

    pub fn answering(answer: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
            stopped: Arc::default(),
        };
        let (received, stopped) = (receiver.received.clone(), receiver.stopped.clone());
        thread::spawn(move || {
            thread::scope(|scope| {
                for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                    scope.spawn(|| serve(stream, &received, &answer));
                }
            });
        });
        receiver
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// A request that is cut short is not counted.
fn serve(
    stream: TcpStream,
    received: &Mutex<Vec<Received>>,
    answer: &impl Fn(&Received) -> Reply,
) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        reader.read_until(b'\n', &mut head).ok().filter(|length| *length > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let headers: BTreeMap<_, _> =
        parsed.headers.iter().map(|header| (header.name.to_lowercase(), text(header.value))).collect();
    let mut body = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let request = {
        let mut received = received.lock().unwrap();
        let (method, target, index) = (parsed.method?.to_owned(), parsed.path?.to_owned(), received.len());
        received.push(Received { method, target, headers, body: text(&body), index });
        received[index].clone()
    };
    let Reply { status, headers, body } = answer(&request);
    let reply = format!(
        "HTTP/1.1 {} \r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
        status?,
        body.len()
    );
    (&stream).write_all(reply.as_bytes()).ok()
}
