//! An S3 server on loopback, and a relay to it that goes away.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::Shell;

pub const KEY_ID: &str = "test-key-id";
pub const SECRET: &str = "test-secret";
const PATIENCE: Duration = Duration::from_secs(120);

pub fn listen() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}

/// A shell whose S3 is at this address.
pub fn shell_for(address: SocketAddr) -> Shell {
    let mut shell = Shell::new();
    shell.set("AWS_ENDPOINT_URL", format!("http://{address}"));
    shell.set("AWS_ACCESS_KEY_ID", KEY_ID).set("AWS_SECRET_ACCESS_KEY", SECRET);
    shell
}

/// SeaweedFS, with the bucket `bucket`.
pub struct Seaweed {
    pub address: SocketAddr,
    filer: SocketAddr,
    server: Child,
    home: Shell,
}

impl Seaweed {
    pub fn start() -> Seaweed {
        let home = Shell::new();
        let credentials = json!([{"accessKey": KEY_ID, "secretKey": SECRET}]);
        let identity = json!({"name": "test", "credentials": credentials, "actions": ["Admin"]});
        home.write("s3.json", json!({"identities": [identity]}).to_string());
        let mut command = Command::new("weed");
        command.current_dir(home.cwd()).env_clear().env("HOME", home.home());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.args(["-logtostderr", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."]);
        command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=100"]);
        command.args(["-master.peers=none", "-volume.max=30", "-volume.minFreeSpace=0"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
        command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
        let parts = ["s3", "filer", "master", "volume"].map(|part| (part, listen(), listen()));
        let [address, filer, ..] = parts.map(|(part, http, grpc)| {
            let [http, grpc] = [http, grpc].map(|free| free.local_addr().unwrap());
            command.arg(format!("-{part}.port={}", http.port()));
            command.arg(format!("-{part}.port.grpc={}", grpc.port()));
            http
        });
        let log = File::create(home.cwd().join("log")).unwrap();
        let server = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut seaweed = Seaweed { address, filer, server, home };
        seaweed.wait_for_bucket();
        seaweed
    }

    fn wait_for_bucket(&mut self) {
        let began = Instant::now();
        while TcpStream::connect(self.address).is_err()
            || !self
                .ask_filer("POST /buckets/bucket/")
                .is_ok_and(|it| it.starts_with("HTTP/1.0 201"))
        {
            let is_running = self.server.try_wait().unwrap().is_none();
            assert!(is_running && began.elapsed() < PATIENCE, "{}", self.home.read("log"));
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// The server's own interface, which shows what is stored without going through our client.
    pub fn ask_filer(&self, request: &str) -> io::Result<String> {
        let (mut stream, mut answer) = (TcpStream::connect(self.filer)?, String::new());
        write!(
            stream,
            "{request} HTTP/1.0\r\nAccept: application/json\r\nContent-Length: 0\r\n\r\n"
        )?;
        stream.read_to_string(&mut answer).map(|_| answer)
    }

    /// A way to the server that breaks once it has carried so many bytes. If it `returns`, only
    /// the connection at hand is lost.
    pub fn relay(&self, bytes: i64, returns: bool) -> SocketAddr {
        let (listener, server) = (listen(), self.address);
        let (address, left) = (listener.local_addr().unwrap(), Arc::new(AtomicI64::new(bytes)));
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if !returns && left.load(Ordering::Relaxed) < 0 {
                    return;
                }
                let far = TcpStream::connect(server).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, left) = (from.try_clone(), to.try_clone(), left.clone());
                    thread::spawn(move || carry(from?, to?, &left, returns));
                }
            }
        });
        address
    }
}

/// A way to `server` on which `answer` is given the head of each request, and a function that
/// passes the request on and gives the server's reply.
pub fn intercept(
    server: SocketAddr,
    answer: impl Fn(&str, &dyn Fn() -> Vec<u8>) -> Vec<u8> + Send + Sync + 'static,
) -> SocketAddr {
    let listener = listen();
    let address = listener.local_addr().unwrap();
    let serve = Arc::new(move |near: TcpStream| {
        let (mut near, mut head) = (BufReader::new(near), String::new());
        while near.read_line(&mut head)? > 2 {}
        if head.is_empty() {
            return Ok(());
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        near.read_exact(&mut body)?;
        let pass_on = || {
            let mut far = TcpStream::connect(server).unwrap();
            let head = head.replacen("\r\n", "\r\nconnection: close\r\n", 1);
            far.write_all(&[head.as_bytes(), &body].concat()).unwrap();
            read_reply(BufReader::new(far), head.starts_with("HEAD ")).unwrap()
        };
        near.get_mut().write_all(&answer(&head, &pass_on))
    });
    thread::spawn(move || {
        // A client may open a connection, and then use another.
        for near in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(near));
        }
    });
    address
}

/// SeaweedFS now and then leaves a connection open although it has promised to close it, so the
/// reply's own framing must say where it ends.
fn read_reply(mut far: impl BufRead, is_only_head: bool) -> io::Result<Vec<u8>> {
    let mut reply = Vec::new();
    while far.read_until(b'\n', &mut reply)? > 2 {}
    let head = String::from_utf8_lossy(&reply).to_lowercase();
    if head.contains("transfer-encoding: chunked") && !is_only_head {
        while !reply.ends_with(b"\r\n0\r\n\r\n") && far.read_until(b'\n', &mut reply)? > 0 {}
    } else if let Some(length) = head.lines().find_map(|it| it.strip_prefix("content-length: "))
        && !is_only_head
    {
        far.take(length.parse().unwrap()).read_to_end(&mut reply)?;
    }
    Ok(reply)
}

fn carry(
    mut from: TcpStream,
    mut to: TcpStream,
    left: &AtomicI64,
    returns: bool,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if left.fetch_sub(count as i64, Ordering::Relaxed) < count as i64 {
            left.store(if returns { i64::MAX } else { -1 }, Ordering::Relaxed);
            break;
        }
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).and(from.shutdown(Shutdown::Both))
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
