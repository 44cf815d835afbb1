//! Replacements in a text, gathered first and then made in one pass.

use std::ops::Range;

use super::tree::{Change, Child};

#[derive(Default)]
pub(super) struct Splices(Vec<(Range<usize>, String)>);

/// One entry of a collection that is being edited.
pub(super) enum Piece {
    /// The entry that has this index now, and the changes inside it.
    Kept(usize, Splices),
    New(String),
}

impl Splices {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    /// Insertions at one offset keep the order in which they were made.
    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub fn append(&mut self, mut other: Splices) {
        self.0.append(&mut other.0);
    }

    /// The part `range` of `text`, with the replacements made. Removals may overlap.
    pub fn apply(mut self, text: &str, range: Range<usize>) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let (mut out, mut at) = (String::with_capacity(range.len()), range.start);
        for (replaced, new) in &self.0 {
            out.extend([text.get(at..replaced.start.min(range.end)).unwrap_or_default(), new]);
            at = at.max(replaced.end);
        }
        out + text.get(at..range.end).unwrap_or_default()
    }
}

impl Piece {
    /// Has `edit` splice each entry that changes, and `write` spell each new one.
    pub fn all(
        children: &[Child],
        edit: impl Fn(usize, &Change, &mut Splices),
        write: impl Fn(Option<&str>, &str) -> String,
    ) -> Vec<Piece> {
        let piece = |child: &Child| match child {
            Child::Kept(index, change) => {
                let mut splices = Splices::default();
                edit(*index, change, &mut splices);
                Piece::Kept(*index, splices)
            }
            Child::New { key, json } => Piece::New(write(key.as_deref(), json)),
        };
        children.iter().map(piece).collect()
    }

    pub fn origin(&self) -> Option<usize> {
        if let Piece::Kept(index, _) = self { Some(*index) } else { None }
    }

    /// For each of `length` entries, whether one of `pieces` keeps it.
    pub fn kept(pieces: &[Piece], length: usize) -> Vec<bool> {
        let mut is_kept = vec![false; length];
        pieces.iter().filter_map(Piece::origin).for_each(|index| is_kept[index] = true);
        is_kept
    }
}
