//! What is wrong with a value, as issues. Nothing here touches a file.

pub(crate) mod check;
pub(crate) mod newer;
pub(crate) mod rail;
pub(crate) mod shapes;

use statekeep::{Code, Error, Issue, Level, Result};

/// Fails with `invalid` and all the issues, if one of them is an error.
pub(crate) fn refuse_errors(what: &str, issues: &[Issue]) -> Result<()> {
    let mut errors = issues.iter().filter(|issue| issue.level == Level::Error);
    let Some(first) = errors.next() else { return Ok(()) };
    let more = match errors.count() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    Err(Error::new(Code::Invalid, format!("{what} is not valid: {}{more}", describe(first)))
        .with_hint("correct each error and try again; warnings block nothing")
        .with_issues(issues.to_vec()))
}

/// An issue on one line.
pub(crate) fn describe(issue: &Issue) -> String {
    match issue.place.as_str() {
        "" => issue.message.clone(),
        place => format!("{place}: {}", issue.message),
    }
}

/// A list of choices, for a message.
pub(crate) fn choices<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
    if words.is_empty() { "none".to_owned() } else { words.join(", ") }
}
