//! Entries that take whole lines, as in YAML's blocks and TOML's tables. Comments start with `#`.

use std::ops::Range;

use super::splices::{Piece, Splices};

pub(super) const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// The lines of one entry.
pub(super) struct Block {
    /// The start of the comments directly above it, which move with it.
    pub above: usize,
    pub own: Range<usize>,
    /// The end of the comments below that belong to it.
    pub below: usize,
}

/// Turns `blocks` into `pieces`. What lies between the blocks stays where it is, and so do the
/// comments around a block that is removed. `gap` parts a new block from its neighbour.
pub(super) fn rearrange(
    text: &str,
    blocks: &[Block],
    pieces: Vec<Piece>,
    gap: &str,
    out: &mut Splices,
) {
    let is_kept = Piece::kept(&pieces, blocks.len());
    let mut slots = blocks.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept).map(|it| it.0);
    let first_slot = slots.clone().next();
    let (mut previous, mut is_first) = (None, true);
    for piece in pieces {
        match (piece, previous, first_slot) {
            (Piece::Kept(index, splices), ..) => {
                let (Some(slot), block) = (slots.next(), &blocks[index]) else { break };
                let moved = splices.apply(text, block.above..block.below);
                out.replace(slot.above..slot.below, moved);
                previous = Some(slot.below);
            }
            (Piece::New(new), Some(at), _) => out.insert(at, gap.to_owned() + &new),
            (Piece::New(new), None, Some(next)) => out.insert(next.above, new + gap),
            (Piece::New(new), None, None) => {
                out.insert(blocks[0].own.start, if is_first { new } else { gap.to_owned() + &new });
            }
        }
        is_first = false;
    }
    let is_replaced = first_slot.is_none() && !is_first;
    for (index, block) in blocks.iter().enumerate().filter(|(index, _)| !is_kept[*index]) {
        let mut own = block.own.clone();
        match (first_slot, blocks.get(index + 1)) {
            // Whatever comes first now starts where the first block did.
            (Some(first), Some(next)) if own.start < first.above && block.above == own.start => {
                own.end = next.above.min(blank_lines_from(text, own.end));
            }
            _ if index == 0 && is_replaced => {}
            _ => own = with_gap(text, own),
        }
        out.replace(own, "");
    }
}

/// `lines`, and the blank lines that would be left over if they were removed.
pub(super) fn with_gap(text: &str, lines: Range<usize>) -> Range<usize> {
    let after = blank_lines_from(text, lines.end);
    if lines.start == 0 {
        return 0..after;
    }
    if after == lines.end && after < text.len() {
        return lines;
    }
    let before = text[..lines.start].trim_end_matches(BLANKS).len();
    next_line(text, before).min(lines.start)..lines.end
}

fn blank_lines_from(text: &str, at: usize) -> usize {
    let lines = text[at..].split_inclusive('\n');
    at + lines.take_while(|line| is_blank(line)).map(str::len).sum::<usize>()
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BLANKS).is_empty()
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The start of the line after the one that `at` is on.
pub(super) fn next_line(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |length| at + length + 1)
}

/// The spaces and tabs that `line` starts with.
pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn is_comment(line: &str) -> bool {
    line.trim_start_matches(BLANKS).starts_with('#')
}

/// Where the comment lines that end the whole lines `range` start.
pub(super) fn comments_above(text: &str, range: Range<usize>) -> usize {
    let lines = text.get(range.clone()).unwrap_or_default().split_inclusive('\n').rev();
    range.end - lines.take_while(|line| is_comment(line)).map(str::len).sum::<usize>()
}

/// The end of the comment lines at `at` that are indented by at least `columns`.
pub(super) fn comments_below(text: &str, at: usize, columns: usize) -> usize {
    let belongs = |line: &&str| is_comment(line) && indentation(line).len() >= columns;
    at + text[at..].split_inclusive('\n').take_while(belongs).map(str::len).sum::<usize>()
}
