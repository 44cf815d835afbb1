//! Where each value of a file lies, and what an edit does to those values.

use std::ops::Range;

use crate::text::json::{Kind, quote};

/// A parsed file.
pub(in crate::text) struct Tree {
    /// The value, as compact strict JSON.
    pub json: String,
    pub root: Node,
    /// The file has nothing but blanks and comments, and reads as `{}`.
    pub is_vacant: bool,
    /// The offset of the first NaN or infinity, which reads as `null`.
    pub not_finite: Option<usize>,
}

/// One value of a file.
pub(in crate::text) struct Node {
    pub shape: Shape,
    pub kind: Kind,
    /// Where it starts in the tree's JSON.
    pub json_start: usize,
    /// Its text in the file. For a TOML table, that is the header.
    pub span: Range<usize>,
    /// In YAML, the end of the `:` or `-` before it. An anchor or a tag may follow that.
    pub lead: usize,
    pub entries: Vec<Entry>,
}

/// A member or an item.
pub(in crate::text) struct Entry {
    /// `None` for an item, and for YAML's merge key.
    pub key: Option<String>,
    pub start: usize,
    pub value: Node,
}

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::text) enum Shape {
    /// A scalar or an alias, which can only be replaced whole.
    Leaf,
    /// Between brackets or braces.
    Bracketed,
    /// A YAML block collection, or a TOML table or array of tables with its headers.
    Block,
    /// A TOML table that dotted keys make.
    Dotted,
    /// A TOML table that only the headers of its children name.
    Implicit,
}

/// What becomes of a [`Node`].
pub(in crate::text) enum Change {
    Same,
    /// By this JSON.
    Replaced(String),
    /// The entries that it will have, in order.
    Children(Vec<Child>),
}

pub(in crate::text) enum Child {
    /// The entry that has this index now.
    Kept(usize, Change),
    New {
        key: Option<String>,
        json: String,
    },
}

impl Tree {
    pub(super) fn vacant() -> Tree {
        let root = Node { kind: Kind::Object, ..Node::leaf(0..0, 0) };
        Tree { json: "{}".to_owned(), root, is_vacant: true, not_finite: None }
    }

    /// Where the entry at `path` starts. Behind an alias or a merge key, the nearest one above it.
    pub fn offset_of(&self, path: &[String]) -> usize {
        let (mut node, mut offset) = (&self.root, self.root.span.start);
        for segment in path {
            let entry = match node.kind {
                Kind::Array => segment.parse().ok().and_then(|at: usize| node.entries.get(at)),
                _ => node.entries.iter().rfind(|entry| entry.key.as_ref() == Some(segment)),
            };
            let Some(entry) = entry else { break };
            (node, offset) = (&entry.value, entry.start);
        }
        offset
    }
}

impl Node {
    /// A node whose kind is not known yet.
    pub(super) fn leaf(span: Range<usize>, json_start: usize) -> Node {
        let (lead, entries) = (span.start, Vec::new());
        Node { shape: Shape::Leaf, kind: Kind::Null, json_start, span, lead, entries }
    }

    /// Takes its kind from the JSON, once that is written.
    pub(super) fn typed_by(self, json: &str) -> Node {
        Node { kind: Kind::of(&json.as_bytes()[self.json_start..]), ..self }
    }

    /// What `pick` finds in the first entry, at any depth, that it finds anything in.
    pub(super) fn first<T>(&self, pick: &impl Fn(&Node, &Entry) -> Option<T>) -> Option<T> {
        self.entries.iter().find_map(|entry| pick(self, entry).or_else(|| entry.value.first(pick)))
    }
}

/// Starts the next member or item of the object or array that `json` has open.
pub(super) fn begin_entry(json: &mut String, key: Option<&str>) {
    if !json.ends_with(['{', '[']) {
        json.push(',');
    }
    if let Some(key) = key {
        json.extend([&quote(key), ":"]);
    }
}
