use statekeep::{Replication, Result, State};

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table, size};

/// More would bury the rest, and `doc list` and `log list` show them all.
const MAX_LISTED: usize = 40;

/// Show the store's identity, state, documents and logs
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        show(cx, &cx.app()?.inspect()?.status()?)
    }
}

pub fn show(cx: &Context, status: &statekeep::Status) -> Outcome {
    cx.out.result(status, || describe(cx, status)).map(|()| Status::SUCCESS)
}

/// How the store stands with its remote, in a few words.
pub fn standing(remote: &Replication) -> Cell {
    match (&remote.failure, &remote.last_success_at) {
        (Some(it), _) => Cell::styled(format!("failing since {}: {}", it.at, it.message), BAD),
        (None, Some(at)) if remote.behind => Cell::styled(format!("behind since {at}"), DOUBTFUL),
        (None, None) if remote.behind && remote.two_way => {
            Cell::styled("behind: nothing is synced yet", DOUBTFUL)
        }
        (None, None) if remote.behind && remote.point.is_some() => Cell::styled("behind", DOUBTFUL),
        (None, None) if remote.behind => Cell::styled("behind: nothing is pushed yet", DOUBTFUL),
        _ if !remote.pending && !remote.skipped.is_empty() => {
            Cell::styled("incomplete: some files are left out", DOUBTFUL)
        }
        _ => Cell::styled(if remote.pending { "sending changes" } else { "current" }, GOOD),
    }
}

/// What is left for a person to do, each with its label.
pub fn unsettled(remote: &Replication) -> impl Iterator<Item = (&'static str, Cell)> {
    let conflicts = (remote.conflicts > 0).then(|| ("conflicts", remote.conflicts.to_string()));
    let skipped =
        remote.skipped.iter().map(|it| ("not synced", format!("{}: {}", it.name, it.message)));
    conflicts.into_iter().chain(skipped).map(|(label, text)| (label, Cell::styled(text, DOUBTFUL)))
}

pub fn describe(cx: &Context, status: &statekeep::Status) -> Result<()> {
    let mut facts = Table::new(&[]);
    let mut fact = |name, value| facts.row([Cell::styled(name, FAINT), value]);
    fact("app", status.app.as_str().into());
    fact("data", status.dir.to_string_lossy().into());
    match (&status.id, status.state) {
        (Some(id), Some(state)) => {
            fact("id", id.as_str().into());
            let style = if state == State::Active { GOOD } else { DOUBTFUL };
            fact("state", Cell::styled(state.to_string(), style));
        }
        _ => fact("id", "none until the first write".into()),
    }
    if let Some(seconds) = status.clock_ms.map(|ms| ms / 1000) {
        fact(
            "clock",
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60).into(),
        );
    }
    if let Some(remote) = &status.remote {
        fact("remote", remote.location.as_str().into());
        fact("", standing(remote));
        unsettled(remote).for_each(|(label, text)| fact(label, text));
    }
    cx.out.table(&facts)?;
    if status.documents.is_empty() && status.logs.is_empty() {
        return Ok(());
    }

    let mut files = Table::new(&["NAME", "SIZE", "MODIFIED", ""]);
    for document in status.documents.iter().take(MAX_LISTED) {
        let remark = match &document.problem {
            Some(problem) => Cell::styled(problem.code, BAD),
            None => Cell::styled(if document.secret { "secret" } else { "" }, FAINT),
        };
        let (name, modified) = (document.name.as_str(), document.modified_at.as_str());
        files.row([name.into(), size(document.bytes).into(), modified.into(), remark]);
    }
    status.logs.iter().take(MAX_LISTED).for_each(|log| files.row(super::log::row(log)));
    cx.out.line("")?;
    cx.out.table(&files)?;
    for (count, kind, group) in
        [(status.documents.len(), "documents", "doc"), (status.logs.len(), "logs", "log")]
    {
        if count > MAX_LISTED {
            let rest =
                format!("and {} more {kind}: see `statekeep {group} list`", count - MAX_LISTED);
            cx.out.line(Cell::styled(cx.out.completed(&rest), FAINT))?;
        }
    }
    Ok(())
}
