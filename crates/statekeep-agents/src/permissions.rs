//! Where an agent may write.

use std::path::{Component, Path};

use globset::{Glob, GlobBuilder};

use crate::model::{Agent, Project};

const ALWAYS_PROTECTED: [&str; 3] = [".foundry/", ".git/", ".foundry-worktrees/"];

/// Whether `agent` may write to `path`, which is relative to the top of the run's working tree, or
/// absolute and inside the project.
///
/// Protected paths match in any letter case, since many filesystems ignore it. Only the text of
/// `path` is judged, so resolve symlinks first.
pub fn may_write(agent: &Agent, project: &Project, path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let Some(path) = normalized(path.strip_prefix(&project.path).unwrap_or(path)) else {
        return false;
    };
    let folded = path.to_lowercase();
    let protected = project.protected_paths.iter().map(String::as_str).chain(ALWAYS_PROTECTED);
    // A protection that cannot be understood must not quietly protect nothing.
    let mut denials = protected.map(|it| matches(&it.to_lowercase(), &folded).unwrap_or(true));
    let is_allowed = |patterns: &Vec<String>| {
        patterns.iter().any(|it| pattern_fault(it).is_none() && matches(it, &path) == Some(true))
    };
    !denials.any(|is_denied| is_denied) && agent.writes.as_ref().is_none_or(is_allowed)
}

/// Why `pattern` cannot be one of an agent's `writes`.
pub(crate) fn pattern_fault(pattern: &str) -> Option<&'static str> {
    let has_drive = matches!(pattern.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', ..]);
    if pattern.trim().is_empty() {
        Some("is empty; remove it, or name a path such as docs/")
    } else if pattern.starts_with(['/', '\\']) || pattern.starts_with("~/") || has_drive {
        Some("is absolute; make it relative to the top of the repository")
    } else if pattern.split(['/', '\\']).any(|step| step == "..") {
        Some("has `..`; name a path inside the repository")
    } else if glob(pattern, false).is_none() {
        Some("is not a valid glob; close each `[` and `{`")
    } else {
        None
    }
}

/// Why `pattern` would not protect what it seems to, as one of a project's `protectedPaths`.
pub(crate) fn protection_fault(pattern: &str) -> Option<&'static str> {
    let is_understood = matches(&pattern.to_lowercase(), "").is_some();
    (!is_understood)
        .then_some("is not a valid glob, so it would deny every path; close each `[` and `{`")
}

/// `path` with single slashes and no dots, unless it is the top or leads outside it.
fn normalized(path: &Path) -> Option<String> {
    let mut steps = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(step) => steps.push(step.to_string_lossy()),
            Component::ParentDir => drop(steps.pop()?),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    (!steps.is_empty()).then(|| steps.join("/"))
}

/// `None` if `pattern` is not a valid glob.
fn matches(pattern: &str, path: &str) -> Option<bool> {
    let steps: Vec<_> = pattern.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    let plain = steps.join("/");
    if plain.contains('*') {
        Some(glob(&plain, pattern.ends_with('/'))?.compile_matcher().is_match(path))
    } else {
        Some(!pattern.is_empty() && Path::new(path).starts_with(plain))
    }
}

fn glob(pattern: &str, is_folder: bool) -> Option<Glob> {
    // globset lets `**` cross a slash only when it is a whole step, and not in `**.md`.
    let crossing = |step: &str| match step {
        "**" => step.to_owned(),
        _ => step.replace("**", "{*,*/**/*}"),
    };
    let steps = pattern.split('/').chain(is_folder.then_some("**")).map(crossing);
    GlobBuilder::new(&steps.collect::<Vec<_>>().join("/")).literal_separator(true).build().ok()
}
