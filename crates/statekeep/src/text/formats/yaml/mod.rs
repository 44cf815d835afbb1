//! YAML 1.2. `granit-parser` parses it and reports the spans, by which edits are spliced in.

mod edit;
mod read;
mod write;

use std::ops::Range;

use super::brackets::Comments;
use super::tree::{Node, Tree};
use super::{Grammar, Job};
use crate::error::Result;
use crate::text::json::Kind;

pub(super) struct Yaml;

impl Grammar for Yaml {
    fn parse(&self, text: &str) -> Result<Tree> {
        read::parse(text)
    }

    fn write(&self, json: &str) -> String {
        write::Style::default().document(json)
    }

    fn special_spelling(&self, text: &str, node: &Node) -> Option<String> {
        let raw = &text[node.span.clone()];
        let tag =
            properties(text, node).into_iter().map(|it| &text[it]).find(|it| it.starts_with('!'));
        let is_special = match node.kind {
            Kind::String => write::is_retyped(raw),
            // YAML 1.1 reads `0755` as octal.
            Kind::Number => {
                matches!(raw.trim_start_matches(['+', '-']).as_bytes(), [b'0', b'0'..=b'9', ..])
            }
            _ => read::is_not_finite(raw),
        };
        tag.map(|tag| format!("{tag} {raw}")).or_else(|| is_special.then(|| raw.to_owned()))
    }

    fn edit(&self, job: &Job) -> String {
        // A literal block takes in the lines below it that are indented as far, even comments.
        let (literal_blocks, spellings) = (!job.is_cautious, Some(job.spellings));
        let style =
            write::Style { literal_blocks, spellings, ..write::Style::of(job.text, job.root) };
        edit::apply(job.text, style, job.root, job.change)
    }
}

/// The anchor and the tag that a value has.
fn properties(text: &str, node: &Node) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), Comments::Hash.skip(text, node.lead));
    while at < node.span.start && text[at..].starts_with(['&', '!']) {
        let end = property_end(text, at);
        found.push(at..end);
        at = Comments::Hash.skip(text, end);
    }
    found
}

/// The end of the anchor or tag at `start`.
fn property_end(text: &str, start: usize) -> usize {
    let rest = &text[start..];
    let length = match rest.starts_with("!<") {
        true => rest.find('>').map(|at| at + 1),
        false => rest.find([' ', '\t', '\r', '\n', ',', '[', ']', '{', '}']),
    };
    start + length.unwrap_or(rest.len())
}
