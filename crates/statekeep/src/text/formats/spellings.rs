//! Scalars whose spelling says more than their JSON does: a TOML date, a YAML tag, an infinity.
//!
//! An edit works on JSON, so such a scalar would change its type if it were written anew. One that
//! is moved keeps its spelling, and one behind an alias is not copied at all.

use std::collections::{HashMap, HashSet};

use super::Grammar;
use super::scalars::{brackets_of, children_of};
use super::tree::{Change, Child, Node, Shape, Tree};
use crate::error::{Error, Result};
use crate::text::json::{Kind, value_at};

/// The spelling of each such scalar that an edit moves, by its JSON.
#[derive(Default)]
pub(super) struct Spellings(HashMap<String, String>);

/// The scalars that an edit takes out of a file and puts into it. One that is in both has moved.
#[derive(Default)]
struct Traffic<'a> {
    removed: Vec<&'a Node>,
    added: HashSet<&'a str>,
    /// The new values that take the place of an alias, or of what a merge key supplies.
    expanded: Vec<&'a str>,
}

impl Spellings {
    pub fn of(
        grammar: &dyn Grammar,
        text: &str,
        tree: &Tree,
        change: &Change,
    ) -> Result<Spellings> {
        let (mut traffic, json_of) =
            (Traffic::default(), |it: &Node| value_at(&tree.json, it.json_start));
        traffic.follow(&tree.root, change);
        if !traffic.expanded.is_empty() {
            let mut special = HashSet::new();
            scalars_in(&tree.root, &mut |node| {
                special.extend(grammar.special_spelling(text, node).map(|_| json_of(node)));
            });
            if traffic.expanded.iter().any(|json| has_any(json, &special)) {
                return Err(refusal("a value that an alias stands for would have to be copied"));
            }
        }
        let (mut spellings, mut is_clear) = (HashMap::new(), true);
        for node in traffic.removed.iter().filter(|it| traffic.added.contains(json_of(it))) {
            let spelling = grammar.special_spelling(text, node);
            is_clear &= *spellings.entry(json_of(node)).or_insert(spelling.clone()) == spelling;
        }
        if !is_clear {
            return Err(refusal("two values that read the same would have to be moved"));
        }
        let special = spellings.into_iter().filter_map(|(json, it)| Some((json.to_owned(), it?)));
        Ok(Spellings(special.collect()))
    }

    pub fn get(&self, json: &str) -> Option<String> {
        self.0.get(json).cloned()
    }
}

impl<'a> Traffic<'a> {
    fn follow(&mut self, node: &'a Node, change: &'a Change) {
        let children = match change {
            Change::Same => return,
            Change::Children(children) => children,
            Change::Replaced(json) => {
                let is_alias =
                    node.shape == Shape::Leaf && matches!(node.kind, Kind::Object | Kind::Array);
                self.expanded.extend(
                    (is_alias && Kind::of(json.as_bytes()) == node.kind).then_some(&**json),
                );
                return self.add(json);
            }
        };
        let merges = node.kind == Kind::Object && node.entries.iter().any(|it| it.key.is_none());
        let mut is_kept = vec![false; node.entries.len()];
        for child in children {
            match child {
                Child::Kept(index, change) => {
                    is_kept[*index] = true;
                    self.follow(&node.entries[*index].value, change);
                }
                Child::New { json, .. } => {
                    self.expanded
                        .extend((merges && brackets_of(json).is_some()).then_some(&**json));
                    self.add(json);
                }
            }
        }
        for (entry, _) in node.entries.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
            scalars_in(&entry.value, &mut |scalar| self.removed.push(scalar));
        }
    }

    fn add(&mut self, json: &'a str) {
        self.added.extend(brackets_of(json).is_none().then_some(json));
        children_of(json).into_iter().for_each(|(_, child)| self.add(child));
    }
}

fn scalars_in<'a>(node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
    match node.kind {
        Kind::Array => node.entries.iter().for_each(|entry| scalars_in(&entry.value, visit)),
        Kind::Object => (node.entries.iter().filter(|entry| entry.key.is_some()))
            .for_each(|entry| scalars_in(&entry.value, visit)),
        _ => visit(node),
    }
}

fn has_any(json: &str, scalars: &HashSet<&str>) -> bool {
    scalars.contains(json) || children_of(json).iter().any(|(_, child)| has_any(child, scalars))
}

fn refusal(reason: &str) -> Error {
    let message = "and a tag, a date or the like might lose its type";
    Error::invalid(format!("the change cannot be made exactly: {reason}, {message}"))
        .with_hint("the file is unchanged; edit its text instead")
}
