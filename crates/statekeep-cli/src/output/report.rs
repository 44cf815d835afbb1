//! The text of warnings and errors.

use std::collections::BTreeMap;

use serde::Serialize;
use statekeep::{Error, Level, Warning};

use super::{Cell, STRONG, level_cell, printable};

pub fn json(kind: &str, report: &impl Serialize) -> String {
    let line = serde_json::to_string(&BTreeMap::from([(kind, report)])).unwrap_or_default();
    format!("{}\n", printable(&line))
}

pub fn warning(warning: &Warning) -> String {
    headline(Level::Warning, warning.code, &warning.to_string()) + &hint(warning.hint.as_deref())
}

pub fn error(error: &Error, snippet: Option<String>) -> String {
    let mut text = headline(Level::Error, error.code().as_str(), &error.to_string());
    text.extend(snippet);
    // A lone issue is often the message itself.
    let is_told = matches!(error.issues(), [only] if error.message().contains(&only.message));
    for issue in error.issues().iter().filter(|_| !is_told) {
        let place = if issue.place.is_empty() { "the top" } else { &issue.place };
        let (level, place) = (level_cell(issue.level), Cell::styled(place, STRONG));
        text += &format!("  {level} at {place}: {}\n", printable(&issue.message));
    }
    text + &hint(error.hint())
}

fn headline(level: Level, code: &str, text: &str) -> String {
    format!("{}[{code}]: {}\n", level_cell(level), printable(text))
}

fn hint(hint: Option<&str>) -> String {
    let label = Cell::styled("hint", STRONG);
    hint.map(|hint| format!("  {label}: {}\n", printable(hint))).unwrap_or_default()
}
