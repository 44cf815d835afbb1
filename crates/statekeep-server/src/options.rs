//! How a server is to run.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use statekeep::Warning;
use statekeep_backup::Backups;

use crate::http::Limits;
use crate::warnings::Handler;

/// The options of [`Server::start`](crate::Server::start).
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) address: SocketAddr,
    pub(crate) is_owner: bool,
    pub(crate) stops_on_signals: bool,
    pub(crate) backups: Option<(Backups, Duration)>,
    pub(crate) push_every: Duration,
    pub(crate) sync_every: Duration,
    pub(crate) on_warning: Option<Handler>,
    pub(crate) limits: Limits,
}

impl Options {
    /// Listens on `127.0.0.1:7411` as the store's owner, and makes no backups.
    pub fn new() -> Options {
        Options {
            address: (Ipv4Addr::LOCALHOST, 7411).into(),
            is_owner: true,
            stops_on_signals: false,
            backups: None,
            push_every: Duration::from_secs(1),
            sync_every: Duration::from_secs(30),
            on_warning: None,
            limits: Limits::default(),
        }
    }

    /// Listens on `address`. Port 0 picks a free one.
    pub fn listen(self, address: SocketAddr) -> Options {
        Options { address, ..self }
    }

    /// Whether to be the store's owner, which runs its clock.
    pub fn owner(self, is_owner: bool) -> Options {
        Options { is_owner, ..self }
    }

    /// Takes over SIGTERM and SIGINT for the whole process, to end [`Server::wait`].
    ///
    /// [`Server::wait`]: crate::Server::wait
    pub fn stop_on_signals(self) -> Options {
        Options { stops_on_signals: true, ..self }
    }

    /// Backs up into the folder `backups` whenever the newest backup there is `every` old.
    pub fn backups(self, backups: Backups, every: Duration) -> Options {
        Options { backups: Some((backups.folder(), every)), ..self }
    }

    /// How often to push to the store's remote, whenever it has one. The default is a second.
    pub fn push_every(self, every: Duration) -> Options {
        Options { push_every: every, ..self }
    }

    /// How often to sync, whenever the store's remote is two-way. The default is 30 seconds.
    pub fn sync_every(self, every: Duration) -> Options {
        Options { sync_every: every, ..self }
    }

    /// Where warnings go besides the clients, in place of stderr and of the app's own handler.
    ///
    /// One that repeats is passed on once a minute.
    pub fn on_warning(self, handler: impl Fn(&Warning) + Send + Sync + 'static) -> Options {
        Options { on_warning: Some(Arc::new(handler)), ..self }
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("address", &self.address).finish_non_exhaustive()
    }
}
