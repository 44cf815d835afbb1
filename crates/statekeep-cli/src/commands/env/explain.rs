use serde::Serialize;
use statekeep::{Candidate, CandidateStatus, EnvFile, Explanation, Result};

use super::Masking;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table};

/// Show which layer gives a key its value, and why each of the others does not
#[derive(clap::Args)]
pub struct Args {
    /// The variable's name
    key: String,
    #[command(flatten)]
    masking: Masking,
}

#[derive(Serialize)]
struct Report<'a> {
    key: &'a str,
    candidates: Vec<Row<'a>>,
    files: &'a [EnvFile],
}

#[derive(Serialize)]
struct Row<'a> {
    layer: &'a str,
    status: CandidateStatus,
    value: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<&'a str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let Explanation { key, candidates, files, .. } = &cx.app()?.env()?.explain(&self.key);
        let candidates = candidates.iter().map(|candidate| self.row(candidate)).collect();
        let report = Report { key, candidates, files };
        cx.out.result(&report, || report.show(cx))?;
        Ok(Status::SUCCESS)
    }

    fn row<'a>(&self, candidate: &'a Candidate) -> Row<'a> {
        Row {
            layer: &candidate.layer,
            status: candidate.status,
            value: self.masking.show(&candidate.value),
            path: candidate.path.as_ref().map(|path| path.display().to_string()),
            line: candidate.line,
            alias: candidate.alias.as_deref(),
            reason: &candidate.reason,
        }
    }
}

impl Report<'_> {
    fn show(&self, cx: &Context) -> Result<()> {
        let key = self.key;
        cx.out.line(
            match self.candidates.iter().find(|row| row.status == CandidateStatus::Used) {
                Some(used) if used.value.is_empty() => {
                    format!("{key} is empty, from the {} layer.", used.layer)
                }
                Some(used) => format!("{key} comes from the {} layer.", used.layer),
                None => format!("{key} is not set."),
            },
        )?;
        if !self.candidates.is_empty() {
            let mut table = Table::new(&["LAYER", "STATUS", "VALUE", "WHERE", "WHY"]);
            self.candidates.iter().for_each(|row| table.row(row.cells()));
            cx.out.line("")?;
            cx.out.table(&table)?;
        }
        let mut table = Table::new(&["LAYER", "FILE CONSULTED"]);
        for file in self.files {
            table.row([(&file.layer).into(), file.path.to_string_lossy().into(), state_of(file)]);
        }
        cx.out.line("")?;
        cx.out.table(&table)
    }
}

impl Row<'_> {
    fn cells(&self) -> [Cell; 5] {
        let status = match self.status {
            CandidateStatus::Used => Cell::styled("used", GOOD),
            CandidateStatus::Blocked => Cell::styled("blocked", BAD),
            CandidateStatus::Blank => Cell::styled("blank", DOUBTFUL),
            _ => Cell::styled("shadowed", FAINT),
        };
        let value =
            if self.value.is_empty() { Cell::styled("(empty)", FAINT) } else { self.value.into() };
        let mut place = self.path.clone().unwrap_or_default();
        place.extend(self.line.map(|line| format!(":{line}")));
        place.extend(self.alias.map(|alias| format!(" as {alias}")));
        [self.layer.into(), status, value, place.into(), self.reason.into()]
    }
}

fn state_of(file: &EnvFile) -> Cell {
    const LISTED: usize = 8;
    if !file.exists {
        return Cell::styled("missing", FAINT);
    }
    let read = if file.guarded { "read, guarded" } else { "read" };
    let lines = file.skipped.iter().filter_map(|skipped| Some(skipped.line?.to_string()));
    let lines = lines.take(LISTED).collect::<Vec<_>>().join(", ");
    match file.skipped.len() {
        0 => read.into(),
        1 => Cell::styled(format!("{read}, skipped line {lines}"), DOUBTFUL),
        2..=LISTED => Cell::styled(format!("{read}, skipped lines {lines}"), DOUBTFUL),
        _ => Cell::styled(format!("{read}, skipped lines {lines} and more"), DOUBTFUL),
    }
}
