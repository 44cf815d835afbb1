use std::path::PathBuf;

use serde::Serialize;
use statekeep_backup::Restore;
use statekeep_backup::remote::{Moment, PointRestored};

use super::Access;
use crate::commands::backup::restore::describe;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Restore a point into the data directory; without --only, the app must be stopped
///
/// A store that is restored from the newest point joins the remote, and can push from then on.
#[derive(clap::Args)]
pub struct Args {
    /// s3://bucket/prefix/ or a folder [default: the store's remote]
    location: Option<PathBuf>,
    /// This point of `remote log`, and not the newest
    #[arg(long, value_name = "POINT", conflicts_with = "at")]
    point: Option<String>,
    /// The newest point at or before this time, such as 2026-03-01T10:00Z or '2h ago'
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Replace the data that is there, which is moved to .statekeep/replaced
    #[arg(long)]
    replace: bool,
    /// Make a new, active store of the point, with an id of its own; it does not join the remote
    #[arg(long)]
    new_id: bool,
    /// Bring back only the documents, logs and files that match, such as 'chats/monday'
    #[arg(long, value_name = "GLOB", conflicts_with = "new_id")]
    only: Option<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    status: &'a statekeep::Status,
    #[serde(flatten)]
    restored: &'a PointRestored,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, options) = (cx.app()?, Restore::new().replace(self.replace).new_id(self.new_id));
        let moment = Moment::of(self.point.as_deref(), self.at.as_deref())?;
        let remote = self.access.remote(&app, self.location.as_deref())?;
        let restored = match &self.only {
            Some(glob) => remote.restore_only(moment, glob, self.replace)?,
            None => remote.restore(moment, options)?,
        };
        let status = app.inspect()?.status()?;
        cx.out.result(&Report { status: &status, restored: &restored }, || {
            let PointRestored { point, at, machine, previous, restored: names, .. } = &restored;
            let source = format!("point {point}, from {at} on {machine}");
            describe(cx, &source, names.as_deref(), previous.as_deref(), &status)
        })?;
        Ok(Status::SUCCESS)
    }
}
