//! Starting and stopping.

use std::fmt;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use statekeep::{App, Code, Error, Owner, Result};
use statekeep_backup::remote::Remote;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::events::Events;
use crate::http::{self, Guard, Shares};
use crate::options::Options;
use crate::schedule::Schedule;
use crate::service::Service;
use crate::warnings::Warnings;
use crate::{api, console};

/// How long the requests and the backup under way are given to finish.
const GRACE: Duration = Duration::from_secs(10);
/// The async threads only move bytes. The work is on the blocking ones.
const ASYNC_THREADS: usize = 2;
const BLOCKING_THREADS: usize = 96;

/// A running server. Dropping it finishes the requests under way, and closes the store.
pub struct Server {
    address: SocketAddr,
    guard: Arc<Guard>,
    stop: watch::Sender<bool>,
    signalled: Mutex<mpsc::Receiver<()>>,
    /// Keeps `signalled` open where no signal is listened for.
    _signal: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// Opens the app's store, creating it if need be, and serves it. It listens when this returns.
    ///
    /// The token is the variable `STATEKEEP_TOKEN` of the app's host, else random.
    ///
    /// # Errors
    ///
    /// Those of [`App::open`]; `in_use` if the store has an owner; `invalid` for an address that is
    /// not loopback without the variable; `io` if the address cannot be listened on.
    pub fn start(app: App, options: Options) -> Result<Server> {
        let guard = Arc::new(Guard::new(app.host(), options.address)?);
        let events = Arc::new(Events::new());
        let warnings = Arc::new(Warnings::new(events.clone(), options.on_warning));
        let app = statekeep_agents::attach(app).with_remote_readers();
        let (reported, quiet) = (warnings.clone(), app.clone().on_warning(|_| {}));
        let app = app.on_warning(move |warning| {
            let mut warning = warning.clone();
            warning.hint = warning.hint.map(|hint| quiet.complete_commands(&hint));
            reported.report(&warning);
        });
        let store = app.open()?;
        let owner = options.is_owner.then(|| store.own()).transpose()?;

        let listener = std::net::TcpListener::bind(options.address)
            .map_err(|cause| cannot_listen(options.address, cause))?;
        let address = listener.local_addr().map_err(cannot_start)?;
        let pushing = Remote::of(&app).watch_if_added(options.push_every, options.sync_every)?;
        let (stop, stopping) = watch::channel(false);
        // An archive that cannot be listed is a warning, which the client must hear too.
        let schedule = options.backups.map(|(backups, every)| {
            let app = app.clone();
            Schedule::new(backups.on_warning(move |warning| app.warn(warning.clone())), every)
        });
        let service = Arc::new(Service {
            schedule,
            shares: Shares::new(options.limits),
            is_owner: options.is_owner,
            store,
            events,
            warnings,
            stopping,
        });

        // A runtime cannot be dropped on another's thread, which the caller's may be.
        let ((started, has_started), (signal, signalled)) = (mpsc::channel(), mpsc::channel());
        let (on_signal, gate) = (options.stops_on_signals.then(|| signal.clone()), guard.clone());
        let run = move || match prepare(listener, on_signal) {
            Ok((runtime, listener)) => {
                let _ = started.send(Ok(()));
                serve(runtime, listener, service, gate, owner);
                // Last, so that its last point has every write.
                drop(pushing);
            }
            Err(cause) => drop(started.send(Err(cause))),
        };
        let thread = std::thread::Builder::new().name("statekeep-server".to_owned());
        let thread = Some(thread.spawn(run).map_err(cannot_start)?);
        has_started.recv().map_err(io::Error::other).flatten().map_err(cannot_start)?;
        Ok(Server { address, guard, stop, signalled: signalled.into(), _signal: signal, thread })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The origin by which this machine reaches it, such as `http://127.0.0.1:7411`.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// The bearer token that `/api` needs.
    pub fn token(&self) -> &str {
        self.guard.token()
    }

    /// The console's link. A random token is in its fragment, which browsers never send.
    ///
    /// A token from `STATEKEEP_TOKEN` outlives the process, so it is left out, lest it reach a
    /// service's log. The console then asks for it.
    pub fn console_link(&self) -> String {
        match self.guard.is_token_given() {
            true => format!("{}/", self.url()),
            false => format!("{}/#token={}", self.url(), self.token()),
        }
    }

    /// Serves until a signal comes, then stops. Without [`Options::stop_on_signals`], none does.
    pub fn wait(self) {
        let _ = self.signalled.lock().recv();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

fn prepare(
    listener: std::net::TcpListener,
    on_signal: Option<mpsc::Sender<()>>,
) -> io::Result<(Runtime, TcpListener)> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(ASYNC_THREADS)
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let entered = runtime.enter();
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    if let Some(on_signal) = on_signal {
        let signal = signal()?;
        runtime.spawn(async move {
            signal.await;
            let _ = on_signal.send(());
        });
    }
    drop(entered);
    Ok((runtime, listener))
}

fn serve(
    runtime: Runtime,
    listener: TcpListener,
    service: Arc<Service>,
    guard: Arc<Guard>,
    owner: Option<Owner>,
) {
    runtime.spawn(service.events.clone().watch(service.store.clone()));
    runtime.spawn(service.clone().back_up_on_schedule());
    runtime.spawn(service.clone().tidy_daily());
    let router = http::guarded(api::router(service.clone()).merge(console::router()), guard);
    let deadline = runtime.block_on(async {
        let open = http::accept(listener, router, &service.shares, service.stopping.clone()).await;
        let deadline = Instant::now() + GRACE;
        let _ = tokio::time::timeout(GRACE, open.join_all()).await;
        deadline
    });
    runtime.shutdown_timeout(deadline.saturating_duration_since(Instant::now()));
    drop(owner);
}

/// Catches SIGTERM and Ctrl-C from now on, as a server does, and gives what waits for one.
pub fn catch_signals() -> Result<impl FnOnce()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    let caught = runtime.and_then(|runtime| Ok((runtime.block_on(async { signal() })?, runtime)));
    let (signal, runtime) = caught.map_err(|cause| {
        Error::new(Code::Io, format!("cannot listen for signals: {cause}"))
            .with_hint("check the limit on open files")
    })?;
    Ok(move || runtime.block_on(signal))
}

/// The handlers are in place when this returns, before the future is polled.
#[cfg(unix)]
fn signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// After a close or a shutdown, Windows ends the process within seconds, stopped or not.
#[cfg(windows)]
fn signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let (mut interrupt, mut broken) = (ctrl_c()?, ctrl_break()?);
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = broken.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

fn cannot_listen(address: SocketAddr, cause: io::Error) -> Error {
    let hint = match cause.kind() {
        io::ErrorKind::AddrInUse => "another program has that port; choose another, or port 0",
        io::ErrorKind::PermissionDenied => "ports below 1024 need privileges; choose a higher one",
        _ => "choose an address of this machine, such as 127.0.0.1:7411",
    };
    Error::new(Code::Io, format!("cannot listen on {address}: {cause}"))
        .with_hint(hint)
        .with_source(cause)
}

fn cannot_start(cause: io::Error) -> Error {
    Error::new(Code::Io, format!("cannot start the server: {cause}"))
        .with_hint("check the limits on threads and open files")
        .with_source(cause)
}
