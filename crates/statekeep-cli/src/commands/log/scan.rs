use statekeep::{Code, Error, Result, Store};
use statekeep_protocol::requests::log::matching;
use statekeep_protocol::requests::search::{Extent, HitTexts, Scanning};

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print the records of many logs as one stream, newest log first
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only the logs that match, such as 'chats/*'
    glob: Option<String>,
    /// Keep the records that match this; also != < <= > >=. Repeat it to require several
    #[arg(long = "where", value_name = "PATH=VALUE")]
    conditions: Vec<String>,
    /// Show only this path of each record. Repeat it to keep several
    #[arg(long, value_name = "PATH")]
    pub(super) select: Vec<String>,
    /// Stop after N records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = cx.app()?.inspect()?;
        if !print_lines(cx, self.scanning()?.start(&store)?)? {
            self.check_glob(&store)?;
        }
        Ok(Status::SUCCESS)
    }

    pub(super) fn scanning(&self) -> Result<Scanning> {
        let extent =
            Extent { glob: self.glob.clone(), select: self.select.clone(), limit: self.limit };
        Ok(Scanning { extent, r#where: matching(&self.conditions)? })
    }

    /// Finding nothing in no logs is more likely a slip than an answer.
    pub(super) fn check_glob(&self, store: &Store) -> Result<()> {
        match &self.glob {
            Some(glob) if store.logs(Some(glob))?.is_empty() => {
                Err(Error::new(Code::NotFound, format!("no log matches {glob:?}"))
                    .with_hint("only `**` crosses a `/`; `statekeep log list` shows the logs"))
            }
            _ => Ok(()),
        }
    }
}

/// Says whether there were any.
pub(super) fn print_lines(cx: &Context, hits: HitTexts) -> Result<bool> {
    let (mut out, mut has_any) = (cx.out.stream(), false);
    for hit in hits {
        out.line(hit)?;
        has_any = true;
    }
    out.flush().map(|()| has_any)
}
