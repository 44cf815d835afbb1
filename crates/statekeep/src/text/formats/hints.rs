//! The usual causes of a syntax error, which a parser reports only by their effect.

use super::Format;
use super::lines::{indentation, is_blank};
use crate::error::{Code, Error};

const INVISIBLE: [char; 4] = ['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}'];

/// `error`, with a hint that names its cause if `text` shows one.
pub(super) fn with_cause(format: Format, text: &str, error: Error) -> Error {
    let is_syntax = error.code() == Code::Invalid && error.issues().is_empty();
    let Some(number) = error.line().filter(|_| is_syntax) else { return error };
    let line = text.lines().nth(number.saturating_sub(1) as usize).unwrap_or_default();
    let starts_a_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    // A YAML parser may notice a bad line only on the next.
    let mut near = text.lines().skip(number.saturating_sub(2) as usize).take(2);
    // The parser blames the value before a tab, which it takes to go on in the next line.
    let tab_in = |line: &str| indentation(line).find('\t').filter(|_| !is_blank(line));
    let mut from_here = (1..).zip(text.lines()).skip(number.saturating_sub(1) as usize);
    if error.message().contains("tab")
        && format == Format::Yaml
        && let Some((line, at)) = from_here.find_map(|(number, line)| Some((number, tab_in(line)?)))
    {
        let error = format.syntax_error("a line is indented with a tab");
        return error.with_line(line).with_column(at as u64 + 1).with_hint("indent with spaces");
    }
    let hint = match format {
        _ if starts_a_line("<<<<<<< ") => "resolve the merge conflict",
        _ if text.trim_start().starts_with("```") => "remove the Markdown fence around the text",
        _ if near.any(|line| line.contains(INVISIBLE)) => {
            "this line or the one before has an invisible character; replace it with a plain space"
        }
        _ if error.message().contains("escape") || error.message().contains("unicode") => {
            r"write `\\` for a backslash, as in a Windows path"
        }
        Format::Json5 | Format::Toml if line.contains(['“', '”', '‘', '’']) => {
            "use straight quotes"
        }
        _ => return error,
    };
    error.with_hint(hint)
}
