//! Whether the data lies where locks and syncs mean what they say.

use super::Exam;
use crate::error::{Level, Result};

/// How the folders that a sync service manages are named.
const SYNCED: &[&str] =
    &["Dropbox", "OneDrive", "Google Drive", "Mobile Documents", "CloudStorage"];

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let app = exam.app.clone();
    let (data, disk) = (app.data_dir()?, app.disk());
    // A directory that is not there yet will be made on its parent's filesystem.
    let real = data.ancestors().find_map(|step| disk.canonicalize(step).ok()).unwrap_or_default();
    let is_named = |step: &str, service: &str| {
        step.strip_prefix(service).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let mut steps = real.iter().filter_map(|step| step.to_str());
    let fault = match disk.network_filesystem(&real) {
        Some(name) => Some(format!("the data is on {name}, where locks and syncs may not hold")),
        None => steps.find(|step| SYNCED.iter().any(|service| is_named(step, service))).map(|step| {
            format!("the data is in {step}, whose sync ignores locks and can mix two machines' files")
        }),
    };
    if let Some(fault) = fault {
        let hint = "keep the data on a local disk, and send backups there";
        exam.report(exam.check(Level::Warning, fault).with_path(data).with_hint(hint));
    }
    exam.otherwise_ok("the data is on a local filesystem");
    Ok(())
}
