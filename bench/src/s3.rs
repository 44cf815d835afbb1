//! SeaweedFS on loopback, and relays to it that count what a contestant sends.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::Outcome;
use crate::setting::{Ground, installed};

const KEYS: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "bench-key-id"),
    ("AWS_SECRET_ACCESS_KEY", "bench-secret"),
    ("AWS_REGION", "us-east-1"),
];

/// A program that is killed when this is dropped.
pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command) -> Outcome<Running> {
        Ok(Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Polls until something has happened.
pub fn wait_for(what: &str, mut has_happened: impl FnMut() -> bool) -> Outcome {
    let began = Instant::now();
    while !has_happened() {
        if began.elapsed() > Duration::from_secs(120) {
            return Err(format!("gave up waiting for {what}").into());
        }
        thread::sleep(Duration::from_micros(500));
    }
    Ok(())
}

fn listen() -> Outcome<TcpListener> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?)
}

/// It has the bucket `bucket`.
pub struct Server {
    pub address: SocketAddr,
    _weed: Running,
}

impl Server {
    pub fn start(ground: &Ground) -> Outcome<Server> {
        let keys = serde_json::json!([{"accessKey": KEYS[0].1, "secretKey": KEYS[1].1}]);
        let identity =
            serde_json::json!({"name": "bench", "credentials": keys, "actions": ["Admin"]});
        std::fs::write(ground.path("s3.json"), format!(r#"{{"identities": [{identity}]}}"#))?;
        std::fs::create_dir(ground.path("weed"))?;
        let options = "-logtostderr server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=weed \
            -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1000 -volume.max=30 \
            -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.port.iceberg=0 \
            -s3.localSocket=s3.sock -filer.localSocket=filer.sock";
        let mut weed = ground.program(installed("weed")?, &Vec::from_iter(options.split(' ')));
        let free: Vec<_> = (0..8).map(|_| listen()).collect::<Outcome<_>>()?;
        let ports: Vec<_> = free.iter().map(TcpListener::local_addr).collect::<Result<_, _>>()?;
        for (part, pair) in ["s3", "filer", "master", "volume"].iter().zip(ports.chunks(2)) {
            weed.arg(format!("-{part}.port={}", pair[0].port()));
            weed.arg(format!("-{part}.port.grpc={}", pair[1].port()));
        }
        drop(free);
        let server = Server { address: ports[0], _weed: Running::start(&mut weed)? };
        let make_bucket = || -> Outcome<bool> {
            thread::sleep(Duration::from_millis(100));
            TcpStream::connect(server.address)?;
            let (mut filer, mut answer) = (TcpStream::connect(ports[2])?, String::new());
            filer.write_all(b"POST /buckets/bucket/ HTTP/1.0\r\nContent-Length: 0\r\n\r\n")?;
            filer.read_to_string(&mut answer)?;
            Ok(answer.starts_with("HTTP/1.0 201"))
        };
        wait_for("SeaweedFS", || make_bucket().unwrap_or(false))?;
        Ok(server)
    }
}

/// Has a program use S3 at this address.
pub fn through(address: SocketAddr, mut command: Command) -> Command {
    command.envs(KEYS).env("AWS_ENDPOINT_URL", format!("http://{address}"));
    command
}

/// What has passed a relay on its way to the server.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// With the requests' headers.
    pub bytes: usize,
    pub requests: usize,
    /// How many of the writes that publish have been answered, and when the last one was.
    pub published: usize,
    pub published_at: Option<Instant>,
}

pub struct Relay {
    pub address: SocketAddr,
    traffic: Arc<Mutex<Traffic>>,
}

fn locked(traffic: &Mutex<Traffic>) -> MutexGuard<'_, Traffic> {
    traffic.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Relay {
    /// A `PUT` publishes if its path has `mark` in it.
    pub fn to(server: &Server, mark: &'static str) -> Outcome<Relay> {
        let (listener, server) = (listen()?, server.address);
        let relay = Relay { address: listener.local_addr()?, traffic: Arc::default() };
        let traffic = relay.traffic.clone();
        thread::spawn(move || -> Outcome {
            for near in listener.incoming() {
                let (near, far) = (near?, TcpStream::connect(server)?);
                let is_publishing = Arc::new(Mutex::new(false));
                let (up, flag) = (traffic.clone(), is_publishing.clone());
                carry(&near, &far, move |bytes| {
                    let line = String::from_utf8_lossy(&bytes[..bytes.len().min(300)]);
                    let line = line.lines().next().filter(|line| line.ends_with(" HTTP/1.1"));
                    let mut traffic = locked(&up);
                    traffic.bytes += bytes.len();
                    if let Some((line, mut flag)) = line.zip(flag.lock().ok()) {
                        traffic.requests += 1;
                        *flag = line.starts_with("PUT ") && line.contains(mark);
                    }
                })?;
                let down = traffic.clone();
                carry(&far, &near, move |bytes| {
                    let was_publishing = || is_publishing.lock().is_ok_and(|flag| *flag);
                    if bytes.starts_with(b"HTTP/1.1 200") && was_publishing() {
                        let mut traffic = locked(&down);
                        traffic.published += 1;
                        traffic.published_at = Some(Instant::now());
                    }
                })?;
            }
            Ok(())
        });
        Ok(relay)
    }

    pub fn traffic(&self) -> Traffic {
        *locked(&self.traffic)
    }
}

fn carry(from: &TcpStream, to: &TcpStream, see: impl Fn(&[u8]) + Send + 'static) -> Outcome {
    let (mut from, mut to, mut buffer) = (from.try_clone()?, to.try_clone()?, vec![0; 256 << 10]);
    to.set_nodelay(true)?;
    thread::spawn(move || {
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            see(&buffer[..count]);
            if to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
