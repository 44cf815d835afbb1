//! Formatting, lints and types of all the project's JavaScript and TypeScript.

use crate::Outcome;
use crate::run::{NPM, Run, root};

pub fn check(run: &mut Run) -> Outcome {
    if has_tools(run, "prettier, eslint and tsc")? {
        run.execute(&format!("{NPM} run --silent lint"))
    } else {
        Ok(())
    }
}

/// Installs the tools of the root `package.json` if they are missing or older than its lock file.
///
/// Without npm, `what` is recorded as skipped.
pub fn has_tools(run: &mut Run, what: &str) -> Outcome<bool> {
    if !run.needs(what, NPM)? {
        return Ok(false);
    }
    let modified = |file| root().join(file).metadata().and_then(|it| it.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        // The `prepare` script would compile the addon.
        run.execute(&format!("{NPM} ci --ignore-scripts --no-audit --no-fund"))?;
    }
    Ok(true)
}
