//! A server in a sandbox, and a client that sends exactly what a test spells.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use statekeep::{App, Sandbox};

use crate::{Options, Server};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Site {
    pub server: Server,
    /// For handles that share nothing with the server's, as another process's would not.
    pub app: App,
    pub sandbox: Sandbox,
}

pub struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

pub fn options() -> Options {
    Options::new().listen(([127, 0, 0, 1], 0).into()).on_warning(|_| {})
}

/// Waits for something that another thread is about to bring about.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(started.elapsed() < PATIENCE, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Site {
    pub fn new(manifest: Value) -> Site {
        Site::with(manifest, |_, options| options)
    }

    pub fn with(mut manifest: Value, adjust: impl FnOnce(&App, Options) -> Options) -> Site {
        manifest["name"] = json!("demo");
        let sandbox = Sandbox::new().unwrap().with_var("PATH", std::env::var_os("PATH").unwrap());
        let app = sandbox.app(App::from_manifest(&manifest.to_string()).unwrap());
        Site { server: Server::start(app.clone(), adjust(&app, options())).unwrap(), app, sandbox }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.app.paths().unwrap().data.path.join(name)
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.server.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends `METHOD PATH` and a body. `headers` replace the usual ones of the same name.
    pub fn begin(&self, line: &str, headers: &[(&str, &str)], body: &str) -> BufReader<TcpStream> {
        let (token, length) = (format!("Bearer {}", self.server.token()), body.len().to_string());
        let usual = [("host", "localhost"), ("authorization", &token), ("content-length", &length)];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(it, _)| it != name));
        let lines = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n"));
        // Under HTTP/1.0 a reply is never chunked, and ends with its connection.
        let request = format!("{line} HTTP/1.0\r\n{}\r\n{body}", lines.collect::<String>());
        let mut stream = self.connect();
        stream.write_all(request.as_bytes()).unwrap();
        BufReader::new(stream)
    }

    pub fn send_with(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        Reply::read(&mut self.begin(line, headers, body))
    }

    pub fn send(&self, line: &str, body: &str) -> Reply {
        self.send_with(line, &[], body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), "").ok()
    }

    /// An event stream, once it is ready.
    pub fn listen(&self, path: &str, headers: &[(&str, &str)]) -> Listener {
        let mut listener = Listener(self.begin(&format!("GET {path}"), headers, ""));
        assert_eq!(Reply::read_head(&mut listener.0).status, 200);
        listener.next("ready");
        listener
    }
}

impl Reply {
    pub fn read_head(from: &mut impl BufRead) -> Reply {
        let mut lines = from.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = lines.next().unwrap()[9..12].parse().unwrap();
        let split = |line: String| line.split_once(": ").map(|(a, b)| (a.to_owned(), b.to_owned()));
        Reply { status, headers: lines.filter_map(split).collect(), body: String::new() }
    }

    pub fn read(from: &mut impl BufRead) -> Reply {
        let mut reply = Reply::read_head(from);
        let unstated =
            if reply.header("content-type") == Some("application/jsonl") { u64::MAX } else { 0 };
        let length = reply.header("content-length").map_or(unstated, |it| it.parse().unwrap());
        from.take(length).read_to_string(&mut reply.body).unwrap();
        reply
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    /// The status and the error's code.
    #[track_caller]
    pub fn refusal(&self) -> (u16, String) {
        let body: Value = serde_json::from_str(&self.body).expect(&self.body);
        (self.status, body["error"]["code"].as_str().expect(&self.body).to_owned())
    }

    pub fn holds(&self, text: &str) -> bool {
        self.body.contains(text) || self.headers.iter().any(|(_, value)| value.contains(text))
    }
}

pub struct Listener(pub BufReader<TcpStream>);

impl Listener {
    /// The id and the data of the next event of this kind.
    pub fn next(&mut self, kind: &str) -> (String, Value) {
        let started = Instant::now();
        loop {
            let lines = (&mut self.0).lines().map(Result::unwrap);
            let block: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(!block.is_empty() && started.elapsed() < PATIENCE, "no {kind} event came");
            let field = |name| block.iter().find_map(|line| line.strip_prefix(name));
            if field("event: ") == Some(kind) {
                let data = serde_json::from_str(field("data: ").unwrap()).unwrap();
                return (field("id: ").unwrap_or_default().to_owned(), data);
            }
        }
    }
}
