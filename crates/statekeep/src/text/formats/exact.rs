//! Making a change to a file's text, and refusing it unless the result reads as was asked.

use std::borrow::Cow;
use std::collections::HashMap;

use super::scalars::{brackets_of, children_of};
use super::spellings::Spellings;
use super::tree::{Change, Child, Node, Tree};
use super::{Format, Grammar, Job};
use crate::error::{Code, Error, Issue, Result};
use crate::text::json::{Pointer, equal};

/// `text` with the value `wanted`, and its tree. `None` if that takes no change.
///
/// `change_of` says what becomes of each value in the tree that it is given.
pub(in crate::text) fn rewrite(
    format: Format,
    text: &str,
    wanted: &str,
    change_of: impl FnOnce(&Node) -> Change,
) -> Result<Option<(String, Tree)>> {
    let (grammar, line_ends) = (format.grammar()?, LineEnds::of(text));
    let text = line_ends.to_line_feeds(text);
    let tree = grammar.parse(&text)?;
    let change =
        if tree.is_vacant { Change::Replaced(wanted.into()) } else { change_of(&tree.root) };
    if matches!(change, Change::Same) {
        // No entry changes when a key that a merge key supplies is removed.
        return match equal(tree.json.as_bytes(), wanted.as_bytes()) {
            true => Ok(None),
            false => Err(inexact(format, &text, Some(first_difference(&tree.json, wanted)))),
        };
    }
    check_change(grammar, &tree.root, &change, &Pointer::root())?;
    let spellings = &Spellings::of(grammar, &text, &tree, &change)?;
    let attempt = |is_cautious| {
        let job = Job { text: &text, root: &tree.root, change: &change, spellings, is_cautious };
        let edited = line_ends.restore(match tree.is_vacant {
            true if text == "\n" => grammar.write(wanted),
            true => text.clone() + &grammar.write(wanted),
            false => grammar.edit(&job),
        });
        // A file of no bytes is what a crash leaves.
        let edited =
            if edited.is_empty() { line_ends.other.unwrap_or("\n").to_owned() } else { edited };
        match format.parse(&edited) {
            Ok(new) if equal(new.json.as_bytes(), wanted.as_bytes()) => Ok(Some((edited, new))),
            Ok(new) => Err(inexact(format, &text, Some(first_difference(&new.json, wanted)))),
            Err(error) if error.code() == Code::Invalid => Err(inexact(format, &text, None)),
            Err(error) => Err(error),
        }
    };
    // Readers of YAML differ on a literal block that ends a file without a line end.
    match format {
        Format::Yaml if !line_ends.lacks_last => attempt(false).or_else(|_| attempt(true)),
        _ => attempt(true),
    }
}

/// How a file ends its lines. A grammar edits text whose lines all end, and end in a line feed.
struct LineEnds {
    /// What every line ends in, unless that is a line feed or the lines differ.
    other: Option<&'static str>,
    lacks_last: bool,
}

impl LineEnds {
    fn of(text: &str) -> LineEnds {
        let other = match text.matches('\n').count() {
            0 => text.contains('\r').then_some("\r"),
            feeds => (text.matches("\r\n").count() == feeds).then_some("\r\n"),
        };
        LineEnds { other, lacks_last: !text.is_empty() && !text.ends_with(other.unwrap_or("\n")) }
    }

    fn to_line_feeds(&self, text: &str) -> String {
        let text = self.other.map_or_else(|| text.to_owned(), |end| text.replace(end, "\n"));
        text + if self.lacks_last { "\n" } else { "" }
    }

    fn restore(&self, mut text: String) -> String {
        if self.lacks_last && text.ends_with('\n') {
            text.truncate(text.len() - if text.ends_with("\r\n") { 2 } else { 1 });
        }
        self.other.map(|end| text.replace('\n', end)).unwrap_or(text)
    }
}

/// Refuses a new value that the format cannot hold.
fn check_change(grammar: &dyn Grammar, node: &Node, change: &Change, at: &Pointer) -> Result<()> {
    let children = match change {
        Change::Same => return Ok(()),
        Change::Replaced(json) => return check_value(grammar, json, at),
        Change::Children(children) => children,
    };
    children.iter().enumerate().try_for_each(|(position, child)| match child {
        Child::Kept(_, Change::Same) => Ok(()),
        Child::Kept(index, change) => {
            let entry = &node.entries[*index];
            check_change(grammar, &entry.value, change, &step(at, entry.key.as_deref(), position))
        }
        Child::New { key, json } => check_value(grammar, json, &step(at, key.as_deref(), position)),
    })
}

fn check_value(grammar: &dyn Grammar, json: &str, at: &Pointer) -> Result<()> {
    if let Some((fault, hint)) = grammar.objection(json, at.is_root()) {
        return Err(Error::invalid(format!("{} cannot be stored: {fault}", described(at)))
            .with_issues(vec![Issue::error(at.to_string(), fault)])
            .with_hint(hint));
    }
    (children_of(json).iter().enumerate()).try_for_each(|(position, (key, child))| {
        check_value(grammar, child, &step(at, key.as_deref(), position))
    })
}

fn step(parent: &Pointer, key: Option<&str>, position: usize) -> Pointer {
    parent.child(key.map_or_else(|| position.to_string(), str::to_owned))
}

fn described(place: &Pointer) -> String {
    if place.is_root() { "the document".to_owned() } else { format!("the value at {place}") }
}

fn inexact(format: Format, text: &str, place: Option<Pointer>) -> Error {
    let outcome = place.map_or_else(
        || format!("the file would not be valid {}", format.name()),
        |place| format!("{} would not be what was asked for", described(&place)),
    );
    Error::invalid(format!("the change cannot be made exactly: {outcome}")).with_hint(match format {
        Format::Yaml if text.contains('&') && text.contains('*') => {
            "an alias or a merge key may share this value; the file is unchanged, so edit its text"
        }
        Format::Toml if text.contains("[[") => "a list of `[[tables]]` holds nothing else; the file is unchanged, so edit its text",
        _ => "the file is unchanged; edit its text instead",
    })
}

/// The first place at which two values differ.
fn first_difference<'a>(mut found: &'a str, mut wanted: &'a str) -> Pointer {
    let keyed = |json: &'a str| {
        let children = children_of(json).into_iter().enumerate();
        children.map(|(index, (key, child))| (key.unwrap_or(Cow::from(index.to_string())), child))
    };
    let mut place = Pointer::root();
    while brackets_of(found) == brackets_of(wanted) {
        let others: HashMap<_, _> = keyed(wanted).collect();
        let differs = |(key, child): &(Cow<str>, &str)| {
            others.get(&**key).is_none_or(|other| !equal(child.as_bytes(), other.as_bytes()))
        };
        let Some((key, child)) = keyed(found).find(differs) else { break };
        (found, wanted) = (child, others.get(&key).copied().unwrap_or_default());
        place = place.child(key);
    }
    place
}
