//! Keeping my new comments where the lines around them gave way to theirs.

use std::collections::{HashMap, HashSet};

use crate::text::Format;

/// Each note that is tried alone costs a parse of the file.
const MAX_TRIALS: usize = 100;

/// A line of a file, less its end.
struct Line<'a> {
    whole: &'a str,
    code: &'a str,
    comment: &'a str,
}

/// Comments that belong to one line of the merged file.
struct Note {
    line: usize,
    above: String,
    beside: String,
}

/// Adds to `merged` the comments that `mine` has gained since `base`, if it lacks them.
///
/// Comments are found by their look, so `is_sound` says whether a text still has the right value.
pub(super) fn carry(
    format: Format,
    base: &str,
    mine: &str,
    merged: String,
    is_sound: impl Fn(&str) -> bool,
) -> String {
    let mark = if matches!(format, Format::Toml | Format::Yaml) { "#" } else { "//" };
    let (lines, end) =
        (lines_of(&merged, mark), if merged.contains("\r\n") { "\r\n" } else { "\n" });
    let notes = missing(&lines_of(base, mark), &lines_of(mine, mark), &lines, end);
    let with = |notes: &[&Note]| {
        let (mut notes, mut text) = (notes.to_vec(), String::new());
        notes.sort_by_key(|note| note.line);
        let mut notes = notes.into_iter().peekable();
        for (at, line) in lines.iter().map(Some).chain([None]).enumerate() {
            let here = Vec::from_iter(std::iter::from_fn(|| notes.next_if(|it| it.line == at)));
            text.extend(here.iter().map(|note| &*note.above));
            if let Some(line) = line {
                let beside = here.iter().map(|note| &*note.beside);
                text.extend([line.whole].into_iter().chain(beside).chain([end]));
            }
        }
        text
    };
    let mut kept = Vec::from_iter(&notes);
    if !kept.is_empty() && !is_sound(&with(&kept)) {
        kept.clear();
        for note in notes.iter().take(MAX_TRIALS) {
            kept.push(note);
            if !is_sound(&with(&kept)) {
                kept.pop();
            }
        }
    }
    if kept.is_empty() { merged } else { with(&kept) }
}

fn missing(base: &[Line], mine: &[Line], merged: &[Line], end: &str) -> Vec<Note> {
    let known: HashSet<_> = base.iter().chain(merged).map(|line| line.comment.trim()).collect();
    let mut places = HashMap::<_, Vec<_>>::new();
    for (at, line) in merged.iter().enumerate() {
        for likeness in likenesses(line) {
            places.entry(likeness).or_default().push(at);
        }
    }
    let (mut notes, mut run, mut reached) = (Vec::new(), Vec::<&Line>::new(), 0);
    let is_new = |line: &Line| !line.comment.is_empty() && !known.contains(line.comment.trim());
    for line in mine.iter().map(Some).chain([None]) {
        if let Some(line) = line.filter(|line| line.code.trim().is_empty()) {
            run.push(line);
            continue;
        }
        let place = line.and_then(|line| {
            let all = likenesses(line).into_iter().find_map(|it| places.get(&it))?;
            all.get(all.partition_point(|at| *at < reached)).or(all.last()).copied()
        });
        // A block comment is carried whole, since a part of one is no comment.
        let is_block =
            run.iter().any(|it| it.comment.starts_with("/*")) && run.iter().any(|it| is_new(it));
        let lines = run.drain(..).filter(|it| is_block || is_new(it));
        let above = String::from_iter(lines.flat_map(|line| [line.whole, end]));
        let mut note = Note { line: place.unwrap_or(reached), above, beside: String::new() };
        if let Some(line) = line.filter(|line| is_new(line)) {
            let indent = &line.code[..line.code.len() - line.code.trim_start().len()];
            match place.filter(|at| merged[*at].comment.is_empty()) {
                Some(_) => note.beside = format!(" {}", line.comment),
                None => note.above.extend([indent, line.comment, end]),
            }
        }
        reached = place.map_or(reached, |at| at + 1);
        notes.extend((note.above.len() + note.beside.len() > 0).then_some(note));
    }
    notes
}

/// By what a line is known again: all of its code, or else its key.
fn likenesses<'a>(line: &Line<'a>) -> [&'a str; 2] {
    let code = line.code.trim().trim_end_matches(',');
    [code, code.find([':', '=']).map_or(code, |at| &code[..=at])]
}

fn lines_of<'a>(text: &'a str, mark: &str) -> Vec<Line<'a>> {
    let mut is_in_block = false;
    let split = |whole: &'a str| {
        let start = if is_in_block { Some(0) } else { comment_in(whole, mark) };
        let (code, comment) = whole.split_at(start.unwrap_or(whole.len()));
        is_in_block = (is_in_block || comment.starts_with("/*")) && !comment.contains("*/");
        let len = comment.find("*/").filter(|_| mark == "//" && !comment.starts_with(mark));
        Line { whole, code, comment: len.map_or(comment, |len| &comment[..len + 2]) }
    };
    text.lines().map(split).collect()
}

fn comment_in(line: &str, mark: &str) -> Option<usize> {
    let (mut quote, mut before) = (None, ' ');
    for (at, character) in line.char_indices() {
        let is_comment = match mark {
            "#" => character == '#' && before.is_whitespace(),
            _ => line[at..].starts_with(mark) || line[at..].starts_with("/*"),
        };
        match quote {
            None if is_comment => return Some(at),
            None if "\"'".contains(character) && !before.is_alphanumeric() => {
                quote = Some(character)
            }
            Some(open) if open == character && before != '\\' => quote = None,
            _ => {}
        }
        before = if (before, character) == ('\\', '\\') { '_' } else { character };
    }
    None
}
