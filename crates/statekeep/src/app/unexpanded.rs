//! `~` and `$HOME` where no shell has expanded them, which would become folders of those names.
//!
//! A folder that already has such a name stays usable.

use std::path::Path;

use super::App;
use crate::error::{Error, Result};

impl App {
    /// Refuses the name of a document, log or file that starts as a path in a shell does.
    pub(crate) fn check_name_is_expanded(&self, name: &str) -> Result<()> {
        let first = name.split_once(['/', '\\']).map(|(first, _)| first);
        match first.filter(|first| is_home(first) || is_variable(first)) {
            Some(first) if self.disk().stat(&self.data_dir()?.join(first)).is_err() => {
                Err(Error::invalid(format!("a name is a path under the data directory, so {first:?} would become a folder there"))
                    .with_hint(format!(
                        "open a document elsewhere as a standalone file (--standalone), \
                         or write \"./{first}/\" if that folder is meant"
                    )))
            }
            _ => Ok(()),
        }
    }

    /// Refuses the absolute `path` that `source`, a variable or an option, gave as `given`.
    pub(crate) fn check_path_is_expanded(
        &self,
        source: &str,
        given: &Path,
        path: &Path,
    ) -> Result<()> {
        for folder in path.ancestors().take_while(|folder| self.disk().stat(folder).is_err()) {
            let step = folder.file_name().unwrap_or_default().to_string_lossy();
            if is_variable(&step) || is_home(&step) && given.starts_with(&*step) {
                let fault = format!("{source} has {step:?} in it, which nothing has expanded");
                return Err(Error::invalid(fault).with_path(given).with_hint(
                    "write the path in full, or start it with `~/`; \
                     if a folder of that name is meant, create it first",
                ));
            }
        }
        Ok(())
    }
}

/// `~` or `~ada`.
fn is_home(step: &str) -> bool {
    step.strip_prefix('~').is_some_and(|user| user.chars().all(is_in_word))
}

/// `$HOME`, `$env:HOME`, `${HOME}`, `$(pwd)` or `%APPDATA%`, and whatever follows it.
fn is_variable(step: &str) -> bool {
    let starts_word = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let windows = step.strip_prefix('%').and_then(|rest| rest.split_once('%'));
    step.strip_prefix('$').is_some_and(|rest| starts_word(rest) || rest.starts_with(['{', '(']))
        || windows.is_some_and(|(name, _)| {
            // Two characters are a byte of a URL, as in `%C3%A9`.
            name.len() > 2 && starts_word(name) && name.chars().all(is_in_word)
        })
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
