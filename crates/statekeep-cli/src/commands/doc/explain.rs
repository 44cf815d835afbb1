use statekeep::{CandidateStatus, LayerFile, LayerValue, Provenance, Result};

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, FAINT, GOOD, Table};

/// A longer value is cut in the table. `--json` gives all of it.
const VALUE_WIDTH: usize = 48;

/// Show which layer gives a value, and why each of the others does not
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// A JSON Pointer, or a dotted path such as ui.theme
    path: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let report = self.named.inspect(cx)?.explain(&self.path)?;
        cx.out.result(&report, || show(cx, &report))?;
        Ok(Status::SUCCESS)
    }
}

fn show(cx: &Context, report: &Provenance) -> Result<()> {
    let subject = if report.pointer.is_empty() { "The document" } else { &report.pointer };
    let used = report.candidates.iter().filter(|it| it.status == CandidateStatus::Used);
    cx.out.line(match &used.map(|it| it.layer.as_str()).collect::<Vec<_>>()[..] {
        [] => format!("{subject} is not set."),
        ["defaults"] => format!("{subject} is the default."),
        [layer] => format!("{subject} comes from the {layer} layer."),
        layers => format!("{subject} is merged from {}.", layers.join(", ")),
    })?;
    if !report.candidates.is_empty() {
        let mut table = Table::new(&["LAYER", "STATUS", "VALUE", "WHERE"]);
        report.candidates.iter().for_each(|candidate| table.row(cells(candidate)));
        cx.out.line("")?;
        cx.out.table(&table)?;
    }
    let mut table = Table::new(&["LAYER", "FILE CONSULTED"]);
    for file in &report.files {
        table.row([(&file.layer).into(), file.path.to_string_lossy().into(), state_of(file)]);
    }
    cx.out.line("")?;
    cx.out.table(&table)
}

fn cells(candidate: &LayerValue) -> [Cell; 4] {
    let status = match candidate.status {
        CandidateStatus::Used => Cell::styled("used", GOOD),
        CandidateStatus::Blocked => Cell::styled("blocked", BAD),
        _ => Cell::styled("shadowed", FAINT),
    };
    let json = candidate.value.get();
    let value = match json.char_indices().nth(VALUE_WIDTH) {
        Some((end, _)) => format!("{}…", &json[..end]),
        None => json.to_owned(),
    };
    let mut place: String = candidate.path.iter().map(|path| path.to_string_lossy()).collect();
    place.extend(candidate.line.map(|line| format!(":{line}")));
    [(&candidate.layer).into(), status, value.into(), place.into()]
}

fn state_of(file: &LayerFile) -> Cell {
    match (file.exists, file.guarded) {
        (false, _) => Cell::styled("missing", FAINT),
        (true, true) => "found, guarded".into(),
        (true, false) => "found".into(),
    }
}
