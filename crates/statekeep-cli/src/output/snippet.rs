//! The offending line with a caret, for text that a command has said is not secret.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use statekeep::Error;

use super::printable::steers;

/// A minified file is one line, so only this many characters are shown on each side of the caret.
const REACH: usize = 50;

#[derive(Default)]
pub(super) struct Quotable {
    pub files: Vec<PathBuf>,
    pub texts: Vec<(Option<PathBuf>, Arc<str>)>,
}

impl Quotable {
    pub fn snippet(&self, error: &Error) -> Option<String> {
        let (line, column) = (error.line()?, usize::try_from(error.column()?).ok()?);
        let text = match self.texts.iter().rfind(|(path, _)| path.as_deref() == error.path()) {
            Some((_, text)) => line_of(text.as_bytes(), line, column)?,
            None => {
                let is_it =
                    |path: &&PathBuf| Some(path.as_path()) == error.path() && path.is_file();
                line_of(
                    BufReader::new(File::open(self.files.iter().find(is_it)?).ok()?),
                    line,
                    column,
                )?
            }
        };
        let (shown, caret) = around(&text, column);
        let end = caret + shown[caret..].chars().next().map_or(0, char::len_utf8);
        let snippet = Snippet::source(&shown)
            .line_start(usize::try_from(line).ok()?)
            .annotation(AnnotationKind::Primary.span(caret..end));
        Some(Renderer::styled().render(&[Group::with_level(Level::ERROR).element(snippet)]) + "\n")
    }
}

/// Enough of a line to reach past `column`. UTF-16 and runs of NULs give nothing worth showing.
fn line_of(mut text: impl BufRead, line: u64, column: usize) -> Option<String> {
    for _ in 1..line {
        text.skip_until(b'\n').ok().filter(|&skipped| skipped > 0)?;
    }
    let mut bytes = Vec::new();
    text.by_ref().take(4 * (column + REACH + 2) as u64).read_until(b'\n', &mut bytes).ok()?;
    let line = String::from_utf8_lossy(&bytes);
    let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    (!line.is_empty() && !line.contains('\0')).then(|| line.to_owned())
}

/// The part of a line near `column`, and the caret's offset in it.
fn around(line: &str, column: usize) -> (String, usize) {
    let ahead = column.saturating_sub(1);
    let skipped = ahead.saturating_sub(REACH);
    let mut rest =
        line.chars().skip(skipped).map(|c| if c != '\t' && steers(c) { '\u{fffd}' } else { c });
    let mut shown = String::from(if skipped > 0 { "…" } else { "" });
    shown.extend(rest.by_ref().take(ahead - skipped));
    let caret = shown.len();
    shown.extend(rest.by_ref().take(REACH));
    shown.extend(rest.next().map(|_| '…'));
    (shown, caret)
}
