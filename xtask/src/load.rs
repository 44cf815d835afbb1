//! `cargo xtask load`: 64 clients commit to the real server, which is then killed.
//!
//! No request may fail, and the files must hold exactly what was acknowledged.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Outcome;
use crate::run::{Run, command, debug_binary, output, succeed, target_dir};

const USAGE: &str = "usage: cargo xtask load [SECONDS]";
const CLIENTS: usize = 64;
const MANIFEST: &str = r#"{"name": "load", "logs": {"events": {"id": "/id"}}}"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    /// `POST /api/commit`: one more in a document's counter, and a record.
    Transactions,
    /// `POST /api/logs/events`: a record.
    Appends,
}

/// Runs each kind of work for so long, on a release build or on `STATEKEEP_BIN`.
pub fn run(arguments: &[&str]) -> Outcome {
    let seconds = match arguments {
        [] => 30,
        [seconds] => seconds.parse().or(Err(USAGE))?,
        _ => return Err(USAGE.into()),
    };
    let binary = match std::env::var_os("STATEKEEP_BIN") {
        Some(given) => std::path::absolute(given)?,
        None => {
            succeed(command("cargo").args(["build", "--release", "--package", "statekeep-cli"]))?;
            target_dir().join("release/statekeep")
        }
    };
    run_all(&binary, seconds)
}

/// The short share that `cargo xtask test` runs.
pub fn check(run: &mut Run) -> Outcome {
    run_all(&debug_binary(run)?, 1)
}

fn run_all(binary: &Path, seconds: u64) -> Outcome {
    let length = Duration::from_secs(seconds);
    [Work::Transactions, Work::Appends].into_iter().try_for_each(|work| load(binary, work, length))
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn load(binary: &Path, work: Work, length: Duration) -> Outcome {
    // The system's temporary folder may be in memory, where a sync costs nothing.
    fs::create_dir_all(target_dir())?;
    let home = tempfile::tempdir_in(target_dir())?;
    fs::write(home.path().join("app.json"), MANIFEST)?;
    let statekeep = |arguments: &[&str]| {
        let mut command = Command::new(binary);
        command.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, home.path())));
        command.current_dir(home.path());
        command.args(["--app", "app.json", "--dir", "store", "--json"]).args(arguments);
        command
    };
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    let mut server = Server(statekeep(&serve).stdout(Stdio::piped()).spawn()?);
    let mut line = String::new();
    BufReader::new(server.0.stdout.as_mut().ok_or("no stdout")?).read_line(&mut line)?;
    let hello: Value = serde_json::from_str(&line)?;

    let (started, hello) = (Instant::now(), &hello);
    let waits = std::thread::scope(|scope| {
        let spawn = |client| scope.spawn(move || commit(hello, work, client, started + length));
        let clients: Vec<_> = (0..CLIENTS).map(spawn).collect();
        let joined = clients.into_iter().map(|it| it.join().or(Err("a client panicked"))?);
        joined.collect::<Outcome<Vec<_>>>()
    })?;
    let elapsed = started.elapsed().as_secs_f64();
    drop(server);

    let counts: Vec<_> = waits.iter().map(Vec::len).collect();
    check_files(&home.path().join("store"), work, &counts)?;
    output(&mut statekeep(&["verify"]))?;

    let mut waits = waits.concat();
    waits.sort();
    let total = waits.len();
    let [median, slow, slowest] = [total / 2, total * 99 / 100, total - 1].map(|at| waits[at]);
    println!(
        "{work:?}: {CLIENTS} clients made {total} in {elapsed:.1} s, {:.0} a second; a reply took \
         {median:.1?} (median), {slow:.1?} (99%), {slowest:.1?} (most); none failed or was lost",
        total as f64 / elapsed
    );
    Ok(())
}

/// Commits on one connection until `end`, and gives how long each one took.
fn commit(hello: &Value, work: Work, client: usize, end: Instant) -> Outcome<Vec<Duration>> {
    let (url, token) = hello["url"].as_str().zip(hello["token"].as_str()).ok_or("no url")?;
    let address = url.trim_start_matches("http://");
    let mut stream = BufReader::new(TcpStream::connect(address)?);
    stream.get_ref().set_read_timeout(Some(Duration::from_secs(60)))?;
    let mut waits = Vec::new();
    while waits.is_empty() || Instant::now() < end {
        let n = waits.len();
        let record = format!(r#"{{"id":"{client}-{n}","client":{client},"n":{n}}}"#);
        let (path, body) = match work {
            Work::Appends => ("logs/events", record),
            Work::Transactions => {
                let increment = r#"{"op":"increment","doc":"count","path":"/n","by":1}"#;
                let append = format!(r#"{{"op":"append","log":"events","record":{record}}}"#);
                ("commit", format!("[{increment},{append}]"))
            }
        };
        let request = format!(
            "POST /api/{path} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let sent = Instant::now();
        stream.get_mut().write_all(request.as_bytes())?;
        read_success(&mut stream)?;
        waits.push(sent.elapsed());
    }
    Ok(waits)
}

fn read_success(stream: &mut impl BufRead) -> Outcome {
    let mut head = String::new();
    while stream.read_line(&mut head)? > "\r\n".len() {}
    let length = head.split_once("content-length: ").and_then(|(_, rest)| rest.lines().next());
    let mut body = String::new();
    stream.take(length.ok_or("the server hung up")?.parse()?).read_to_string(&mut body)?;
    if head.starts_with("HTTP/1.1 200") { Ok(()) } else { Err(format!("{head}{body}").into()) }
}

/// Reads the plain files, before any recovery: each client's records, once each and in order.
fn check_files(store: &Path, work: Work, acknowledged: &[usize]) -> Outcome {
    let mut found = vec![0; CLIENTS];
    for line in BufReader::new(fs::File::open(store.join("events.jsonl"))?).lines() {
        let record: Value = serde_json::from_str(&line?)?;
        match record["client"].as_u64().and_then(|client| found.get_mut(client as usize)) {
            Some(next) if record["n"] == *next => *next += 1,
            _ => return Err(format!("{record} is out of place").into()),
        }
    }
    if found != acknowledged {
        return Err(format!("the log has {found:?} of each client, not {acknowledged:?}").into());
    }
    if work == Work::Transactions {
        let count: Value = serde_json::from_slice(&fs::read(store.join("count.json"))?)?;
        let total: usize = acknowledged.iter().sum();
        if count != json!({ "n": total }) {
            return Err(format!("the counter is {count} after {total} transactions").into());
        }
    }
    Ok(())
}
