use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use statekeep::Code;
use statekeep_backup::Backups;
use statekeep_server::{Options, Server};

use super::backup::keys::Encrypt;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Serve the HTTP API and the web console, until SIGTERM or Ctrl-C
#[derive(clap::Args)]
#[command(
    mut_arg("recipient", |arg| arg.requires("backup_to")),
    mut_arg("passphrase_file", |arg| arg.requires("backup_to"))
)]
pub struct Args {
    /// An IP address and a port, where port 0 picks one. Beyond loopback, set STATEKEEP_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7411", value_parser = address)]
    listen: SocketAddr,
    /// Run as a system service, whose config directory must be given by option or variable
    #[arg(long)]
    service: bool,
    /// Leave the store's ownership and its clock to another process
    #[arg(long)]
    no_owner: bool,
    /// Make backups in this directory, or under this s3://bucket/prefix
    #[arg(long, value_name = "LOCATION", requires = "backup_every")]
    backup_to: Option<PathBuf>,
    /// How old the newest backup may get, such as 30m, 6h or 1d
    #[arg(long, value_name = "DURATION", requires = "backup_to", value_parser = period)]
    backup_every: Option<Duration>,
    /// Keep only this store's newest N backups
    #[arg(long, value_name = "N", requires = "backup_to")]
    keep: Option<NonZeroUsize>,
    /// How often to push to the store's remote, if it has one
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = period)]
    push_every: Duration,
    /// How often to sync, if that remote is two-way
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = period)]
    sync_every: Duration,
    #[command(flatten)]
    encrypt: Encrypt,
}

#[derive(Serialize)]
struct Listening<'a> {
    url: String,
    token: &'a str,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = if self.service { cx.app()?.service_mode() } else { cx.app()? };
        let out = cx.out.clone();
        let mut options = Options::new()
            .listen(self.listen)
            .owner(!self.no_owner)
            .push_every(self.push_every)
            .sync_every(self.sync_every)
            .stop_on_signals()
            .on_warning(move |warning| out.warning(warning));
        if let Some((location, every)) = self.backup_to.zip(self.backup_every) {
            let backups = self.encrypt.apply(Backups::at(&app, location)?, cx)?;
            options = options.backups(self.keep.into_iter().fold(backups, Backups::keep), every);
        }
        let server = Server::start(app.clone(), options).map_err(|error| match error.code() {
            Code::InUse => {
                error.with_hint("stop that process, or pass --no-owner to run beside it")
            }
            _ => error,
        })?;
        let dir = app.paths()?.data.path.clone();
        cx.out.result(&Listening { url: server.url(), token: server.token() }, || {
            cx.out.note(format_args!("Serving {}. Ctrl-C stops. The console is at", dir.display()));
            cx.out.line(server.console_link())
        })?;
        server.wait();
        Ok(Status::SUCCESS)
    }
}

/// No name is looked up, so that what is listened on never depends on a resolver.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    (on_loopback.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse()))
        .map_err(|_| "write an IP address and a port, such as 127.0.0.1:7411 or [::1]:7411")
}

const DURATION_HINT: &str = "write a number and a unit, such as 30m, 6h or 1d";

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days_are_24_hours));
    span.ok().and_then(|span| Duration::try_from(span).ok()).ok_or(DURATION_HINT)
}

pub fn period(text: &str) -> Result<Duration, &'static str> {
    duration(text).ok().filter(|period| !period.is_zero()).ok_or(DURATION_HINT)
}
