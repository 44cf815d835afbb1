use statekeep::{Code, Error, Maintenance, Result, Store};

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{counted, size};

/// Pack and remove old logs, as the manifest's retention says
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: Run,
}

/// The options of work that goes through the whole store.
#[derive(clap::Args)]
pub struct Run {
    /// Change nothing, and only say what would change
    #[arg(long)]
    pub dry_run: bool,
}

impl Run {
    /// A mistyped directory must not pass for a store that needs nothing.
    pub fn open(&self, app: &statekeep::App) -> Result<Store> {
        let found = app.inspect()?;
        if !found.dir().is_dir() {
            return Err(Error::new(Code::NotFound, "there is no store here")
                .with_path(found.dir())
                .with_hint("check which app or directory was meant"));
        }
        if self.dry_run { Ok(found) } else { app.open() }
    }

    pub fn options(&self, cx: &Context, stage: &'static str) -> Maintenance {
        let bar = cx.out.progress_bar().with_message(stage);
        Maintenance::new().dry_run(self.dry_run).on_progress(move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })
    }
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let tidied = self.run.open(&cx.app()?)?.tidy(&self.run.options(cx, "tidying"))?;
        cx.out.result(&tidied, || {
            let verbs = if self.run.dry_run { ["remove", "pack"] } else { ["removed", "packed"] };
            for (verb, names) in verbs.into_iter().zip([&tidied.removed, &tidied.packed]) {
                names.iter().try_for_each(|name| cx.out.line(format!("{verb} {name}")))?;
            }
            let count = (tidied.removed.len() + tidied.packed.len()) as u64;
            cx.out.note(match (count, self.run.dry_run) {
                (0, _) => "Nothing is due. A log's pack_after_days, remove_after_days and \
                           retain_days in the manifest say what is."
                    .to_owned(),
                (_, true) => format!("That would make {}.", counted(count, "change")),
                (_, false) => format!("Freed {}.", size(tidied.freed_bytes)),
            });
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
