//! Formatting and lints of all the project's JavaScript.

use crate::Outcome;
use crate::run::{Run, root};

pub fn check(run: &mut Run) -> Outcome {
    if has_tools(run, "prettier and eslint")? {
        run.execute("npm run --silent lint")
    } else {
        Ok(())
    }
}

/// Installs the tools of the root `package.json` if they are missing or older than its lock file.
///
/// Without npm, `what` is recorded as skipped.
pub fn has_tools(run: &mut Run, what: &str) -> Outcome<bool> {
    if !run.needs(what, "npm")? {
        return Ok(false);
    }
    let modified = |file| root().join(file).metadata().and_then(|it| it.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        run.execute("npm ci --no-audit --no-fund")?;
    }
    Ok(true)
}
