use statekeep::Result;
use statekeep::log::Pattern;
use statekeep_protocol::requests::search::{HitTexts, Searching, excerpt};

use super::scan;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, GOOD};

/// Find the records that contain a text in one of their strings, newest log first
#[derive(clap::Args)]
pub struct Args {
    /// The text to find. It matches the decoded string, however JSON escapes it
    text: String,
    #[command(flatten)]
    scan: scan::Args,
    /// Take the text as a regular expression
    #[arg(long)]
    regex: bool,
    /// Match letter case exactly
    #[arg(long)]
    case_sensitive: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let Args { text, scan, regex, case_sensitive } = self;
        let searching = Searching { text, regex, case_sensitive, scanning: scan.scanning()? };
        let store = cx.app()?.inspect()?;
        let has_any = match cx.out.json || !scan.select.is_empty() {
            true => scan::print_lines(cx, searching.start(&store)?)?,
            false => print_excerpts(cx, &searching.pattern()?, searching.start(&store)?)?,
        };
        if !has_any {
            scan.check_glob(&store)?;
            cx.out.note("No matches.");
        }
        Ok(Status::SUCCESS)
    }
}

/// Says whether there were any.
fn print_excerpts(cx: &Context, pattern: &Pattern, mut found: HitTexts) -> Result<bool> {
    let (mut out, mut has_any) = (cx.out.styled_stream(), false);
    while let Some(hit) = found.hits.next_text() {
        let [before, matched, after] = excerpt(pattern, &hit.record);
        let (log, matched) = (Cell::styled(hit.log, GOOD), Cell::styled(matched, BAD));
        out.line(&[log, ": ".into(), before.into(), matched, after.into()])?;
        has_any = true;
    }
    out.flush().map(|()| has_any)
}
