use statekeep_backup::remote::{Remote, RemoteStatus, Retention};

use crate::commands::status::{standing, unsettled};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, DOUBTFUL, FAINT, Table, size};

/// Show the lag, the last success and failure, and the remote's size
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let status = Remote::of(&cx.app()?).status()?;
        cx.out.result(&status, || {
            let RemoteStatus { replication: it, newest, bytes, keep, .. } = &status;
            let mut facts = Table::new(&[]);
            let mut fact = |name, value| facts.row([Cell::styled(name, FAINT), value]);
            fact("location", it.location.as_str().into());
            let has_news =
                it.two_way && it.failure.is_none() && newest.is_some() && *newest != it.point;
            fact("kind", if it.two_way { "two-way" } else { "one-way" }.into());
            fact(
                "state",
                if has_news {
                    Cell::styled("behind: others have published since", DOUBTFUL)
                } else {
                    standing(it)
                },
            );
            unsettled(it).for_each(|(label, text)| fact(label, text));
            if let Some(hint) = it.failure.as_ref().and_then(|failure| failure.hint.as_ref()) {
                fact("remedy", cx.out.completed(hint).into());
            }
            fact("point", it.point.as_deref().unwrap_or("none").into());
            fact("last success", it.last_success_at.as_deref().unwrap_or("never").into());
            fact("watching", if it.watching { "yes" } else { "no" }.into());
            bytes.iter().for_each(|bytes| fact("size", size(*bytes).into()));
            keep.iter().for_each(|keep| fact("keeps", kept(keep).into()));
            cx.out.table(&facts)
        })?;
        Ok(Status::SUCCESS)
    }
}

pub(super) fn kept(keep: &Retention) -> String {
    let [all, hourly, daily] = [keep.all, keep.hourly, keep.daily].map(|seconds| {
        let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
        let unit = units.into_iter().find(|(length, _)| seconds.is_multiple_of(*length));
        unit.map_or(format!("{seconds}s"), |(length, unit)| format!("{}{unit}", seconds / length))
    });
    format!("every point for {all}, one an hour for {hourly}, one a day for {daily}")
}
