use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
use statekeep_protocol::replies::Diff;
use statekeep_protocol::requests::document::revision_in;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, GOOD};

/// Show the lines that differ between two revisions
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// The earlier revision [default: the one before the last change]
    from: Option<String>,
    /// The later revision [default: the file as it is now]
    to: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let [from, to] =
            [self.from, self.to].map(|text| text.as_deref().map(revision_in).transpose());
        let reply = Diff { diff: self.named.inspect(cx)?.diff(from?, to?)? };
        let diff = &reply.diff;
        cx.out.result(&reply, || {
            if !std::io::stdout().is_terminal() {
                let mut stream = cx.out.stream();
                return stream.write(diff).and_then(|()| stream.flush());
            }
            diff.lines().try_for_each(|line| {
                cx.out.line(Cell::styled(line.replace('\t', "    "), style_of(line)))
            })
        })?;
        Ok(Status::SUCCESS)
    }
}

fn style_of(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => AnsiColor::Red.on_default(),
        Some('@') => FAINT,
        _ => Style::new(),
    }
}
