//! Splicing a change into TOML. The lines of one table may lie anywhere in the file.

use std::ops::Range;

use super::write::{Style, dotted, fits_sections};
use crate::text::formats::Job;
use crate::text::formats::brackets::{Comments, Layout, List, margin_at};
use crate::text::formats::lines::{
    Block, comments_above, comments_below, indentation, is_blank, line_start, next_line, rearrange,
    with_gap,
};
use crate::text::formats::splices::{Piece, Splices};
use crate::text::formats::tree::{Change, Child, Entry, Node, Shape};
use crate::text::json::{self, Kind};

pub(super) fn apply(&Job { text, root, change, spellings, .. }: &Job) -> String {
    let (editor, mut splices) =
        (Editor { text, style: Style::of(text, root, spellings) }, Splices::default());
    match change {
        Change::Same => {}
        Change::Replaced(json) => {
            let members = json::members(json).into_iter();
            let new =
                members.map(|(key, json)| Child::New { key: Some(key.into()), json: json.into() });
            editor.table(root, &new.collect::<Vec<_>>(), &[], 0, &mut splices);
        }
        Change::Children(children) => editor.table(root, children, &[], 0, &mut splices),
    }
    splices.apply(text, 0..text.len())
}

struct Editor<'a> {
    text: &'a str,
    style: Style<'a>,
}

impl Editor<'_> {
    /// Edits the table at `path`, of which the first `in_header` steps are in its section's header.
    fn table(
        &self,
        node: &Node,
        children: &[Child],
        path: &[&str],
        in_header: usize,
        out: &mut Splices,
    ) {
        let mut is_kept = vec![false; node.entries.len()];
        let (mut inside, mut added) = (Splices::default(), Vec::new());
        for child in children {
            match child {
                Child::New { key, json } => {
                    added.push((key.as_deref().unwrap_or_default(), json.clone()))
                }
                Child::Kept(index, change) => {
                    let entry = &node.entries[*index];
                    let anew = self.member(entry, change, path, in_header, &mut inside);
                    is_kept[*index] = anew.is_none();
                    added.extend(anew.map(|json| (key_of(entry), json)));
                }
            }
        }
        let last_table = node.entries.iter().rfind(|entry| entry.value.kind == Kind::Object);
        let prefers_inline = node.shape == Shape::Dotted
            || (!path.is_empty()
                && last_table.is_some_and(|it| it.value.shape == Shape::Bracketed));
        let (tables, pairs): (Vec<_>, Vec<_>) =
            added.into_iter().partition(|(_, json)| !prefers_inline && fits_sections(json));

        // Insertions at one offset keep their order, and a header must follow the pairs there.
        let mut sections = String::new();
        if !pairs.is_empty() {
            let last = self.last_pair(node);
            let margin = last.clone().map_or("", |line| indentation(&self.text[line]));
            let line = |(key, json): &(&str, String)| {
                let key = [&path[in_header..], &[key]].concat();
                format!("{margin}{}\n", self.style.pair(&key, json, Some(margin)))
            };
            let lines: String = pairs.iter().map(line).collect();
            match (last, node.shape) {
                (Some(last), _) => out.insert(last.end, lines),
                _ if path.is_empty() => {
                    let gap = if is_kept.contains(&true) { "\n" } else { "" };
                    out.insert(self.before_first_header(node), lines + gap);
                }
                (_, Shape::Implicit) => sections = format!("\n[{}]\n{lines}", dotted(path)),
                _ => out.insert(next_line(self.text, node.span.end), lines),
            }
        }
        out.append(inside);
        for (entry, _) in node.entries.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
            self.remove(entry, out);
        }
        let section =
            |(key, json): &(&str, String)| self.style.sections(&[path, &[key]].concat(), json);
        sections.extend(tables.iter().map(section));
        if !sections.is_empty() {
            let end = if path.is_empty() { self.text.len() } else { self.block(node, 0).below };
            out.insert(end, &sections[usize::from(self.text[..end].ends_with("\n\n"))..]);
        }
    }

    /// Edits a member where it stands, or gives the value with which it must be written anew.
    fn member(
        &self,
        entry: &Entry,
        change: &Change,
        parent: &[&str],
        in_header: usize,
        out: &mut Splices,
    ) -> Option<String> {
        let (node, path) = (&entry.value, || [parent, &[key_of(entry)]].concat());
        let children = match change {
            Change::Same => return None,
            _ if is_inline(node) => {
                self.value(node, change, margin_at(self.text, entry.start), out);
                return None;
            }
            Change::Replaced(json) => return Some(json.clone()),
            Change::Children(children) => children,
        };
        match (node.kind, node.shape) {
            (Kind::Array, _) if let Some(json) = inline_list(children) => return Some(json),
            (Kind::Array, _) => self.tables(node, children, &path(), out),
            (_, Shape::Dotted | Shape::Implicit) if children.is_empty() => {
                return Some("{}".to_owned());
            }
            (_, Shape::Dotted) => self.table(node, children, &path(), in_header, out),
            _ => self.table(node, children, &path(), parent.len() + 1, out),
        }
        None
    }

    /// Edits an array of tables.
    fn tables(&self, node: &Node, children: &[Child], path: &[&str], out: &mut Splices) {
        let item = |json: &str| self.style.table(path, json, true).split_off(1);
        let edit = |index: usize, change: &Change, out: &mut Splices| {
            let table = &node.entries[index].value;
            match change {
                Change::Same => {}
                Change::Replaced(json) => out.replace(self.extent(table), item(json)),
                Change::Children(children) => self.table(table, children, path, path.len(), out),
            }
        };
        let (mut blocks, mut floor) = (Vec::new(), 0);
        for entry in &node.entries {
            blocks.push(self.block(&entry.value, floor));
            floor = blocks[blocks.len() - 1].below;
        }
        rearrange(self.text, &blocks, Piece::all(children, edit, |_, json| item(json)), "\n", out);
    }

    /// Edits what stands after an `=`. Without a `margin`, new text stays on one line.
    fn value(&self, node: &Node, change: &Change, margin: Option<&str>, out: &mut Splices) {
        let raw = |node: &Node| &self.text[node.span.clone()];
        let children = match change {
            Change::Same => return,
            Change::Replaced(json) => {
                return out.replace(node.span.clone(), self.style.value(json, raw(node), margin));
            }
            Change::Children(children) => children,
        };
        let mut ends = Vec::new();
        pairs_of(node, &mut |entry| ends.push(entry.value.span.end));
        ends.sort_unstable();
        let (mut pieces, mut padding) = (Vec::new(), "");
        if node.kind == Kind::Array {
            let like = node.entries.last().map_or("", |last| raw(&last.value));
            let edit = |index: usize, change: &Change, out: &mut Splices| {
                self.value(&node.entries[index].value, change, None, out);
            };
            pieces = Piece::all(children, edit, |_, json| self.style.value(json, like, None));
        } else {
            self.inline_pairs(node, children, &[], &ends, &mut pieces);
            pieces.sort_by_key(|piece| piece.origin().unwrap_or(usize::MAX));
            padding = self.style.padding;
        }
        let list = List::new(self.text, Comments::Hash, node.span.clone(), ends.into_iter());
        list.rearrange(pieces, &Layout::inline(padding), out);
    }

    /// The pairs of an inline table, where each dotted key is one. `ends` has all the old ones.
    fn inline_pairs(
        &self,
        node: &Node,
        children: &[Child],
        prefix: &[&str],
        ends: &[usize],
        pieces: &mut Vec<Piece>,
    ) {
        let new = |key: &str, json: &str| {
            Piece::New(self.style.pair(&[prefix, &[key]].concat(), json, None))
        };
        let kept = |entry: &Entry, change: &Change| {
            let mut splices = Splices::default();
            self.value(&entry.value, change, None, &mut splices);
            Piece::Kept(ends.partition_point(|end| *end < entry.value.span.end), splices)
        };
        for child in children {
            let (entry, change) = match child {
                Child::Kept(index, change) => (&node.entries[*index], change),
                Child::New { key, json } => {
                    pieces.push(new(key.as_deref().unwrap_or_default(), json));
                    continue;
                }
            };
            match change {
                _ if is_inline(&entry.value) => pieces.push(kept(entry, change)),
                Change::Same => pairs_of(&entry.value, &mut |it| pieces.push(kept(it, change))),
                Change::Replaced(json) => pieces.push(new(key_of(entry), json)),
                Change::Children(none) if none.is_empty() => pieces.push(new(key_of(entry), "{}")),
                Change::Children(children) => {
                    let prefix = [prefix, &[key_of(entry)]].concat();
                    self.inline_pairs(&entry.value, children, &prefix, ends, pieces);
                }
            }
        }
    }

    /// Removes a member's lines. A section goes with the comments between its pairs.
    fn remove(&self, entry: &Entry, out: &mut Splices) {
        let node = &entry.value;
        if is_inline(node) {
            return out.replace(with_gap(self.text, self.lines_of(entry)), "");
        }
        if has_header(node) {
            out.replace(with_gap(self.text, self.section(node)), "");
        }
        let is_elsewhere = |entry: &&Entry| !(has_header(node) && is_inline(&entry.value));
        node.entries.iter().filter(is_elsewhere).for_each(|entry| self.remove(entry, out));
    }

    fn lines_of(&self, pair: &Entry) -> Range<usize> {
        line_start(self.text, pair.start)..next_line(self.text, pair.value.span.end)
    }

    /// The lines of a table's last pair, with a dotted key or not.
    fn last_pair(&self, node: &Node) -> Option<Range<usize>> {
        let mut last: Option<&Entry> = None;
        pairs_of(node, &mut |entry| {
            last = last.filter(|it| it.start > entry.start).or(Some(entry))
        });
        last.map(|entry| self.lines_of(entry))
    }

    /// A table's header and its pairs.
    fn section(&self, node: &Node) -> Range<usize> {
        let end = self.last_pair(node).map(|last| last.end);
        line_start(self.text, node.span.start)..end.unwrap_or(next_line(self.text, node.span.end))
    }

    /// From the first to the last section of a table and the tables inside it.
    fn extent(&self, node: &Node) -> Range<usize> {
        let tables = node.entries.iter().filter(|entry| !is_inline(&entry.value));
        let inner = tables.map(|entry| self.extent(&entry.value)).filter(|it| !it.is_empty());
        let own = has_header(node).then(|| self.section(node));
        inner.chain(own).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    /// The extent with its comments, none of which lie before `floor`.
    fn block(&self, node: &Node, floor: usize) -> Block {
        let (text, own) = (self.text, self.extent(node));
        // Comments that touch the next header are about that one.
        let below = Some(comments_below(text, own.end, 0));
        let below = below.filter(|end| is_blank(&text[*end..next_line(text, *end)]));
        // Those that start the file are about the file.
        let above = Some(comments_above(text, floor..own.start)).filter(|start| *start > 0);
        Block { above: above.unwrap_or(own.start), below: below.unwrap_or(own.end), own }
    }

    fn before_first_header(&self, root: &Node) -> usize {
        let starts = root.entries.iter().map(|entry| self.block(&entry.value, 0).above);
        starts.min().unwrap_or(self.text.len())
    }
}

/// Visits the entries of `node` that have an inline value, through any dotted keys.
fn pairs_of<'n>(node: &'n Node, visit: &mut impl FnMut(&'n Entry)) {
    for entry in &node.entries {
        match entry.value.shape {
            Shape::Leaf | Shape::Bracketed => visit(entry),
            Shape::Dotted => pairs_of(&entry.value, visit),
            Shape::Block | Shape::Implicit => {}
        }
    }
}

/// What an array of tables becomes, if none of them stays and it can no longer have headers.
fn inline_list(children: &[Child]) -> Option<String> {
    let items = children.iter().map(|child| match child {
        Child::New { json, .. } | Child::Kept(_, Change::Replaced(json)) => Some(json.as_str()),
        Child::Kept(..) => None,
    });
    let json = format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","));
    (!fits_sections(&json)).then_some(json)
}

fn is_inline(node: &Node) -> bool {
    matches!(node.shape, Shape::Leaf | Shape::Bracketed)
}

fn has_header(node: &Node) -> bool {
    node.shape == Shape::Block && node.kind == Kind::Object
}

fn key_of(entry: &Entry) -> &str {
    entry.key.as_deref().unwrap_or_default()
}
