//! Picking the wanted records, and the damage, out of a block of lines.

use std::ops::Range;
use std::sync::Arc;

use super::filter::Condition;
use super::parts::Place;
use super::prefilter::Prefilter;
use super::scan::{DamagedLine, Scanned};
use super::{Pattern, Query};
use crate::platform::threads::map_in_parallel;
use crate::text::jsonl::{self, lines_of};

/// How much of a block one thread takes. Much less would not pay for starting it.
pub(super) const SHARE_BYTES: usize = 512 << 10;

/// What a query asks of each record. The default lets every record through.
#[derive(Default)]
pub(super) struct Sieve {
    conditions: Vec<Condition>,
    prefilter: Option<Prefilter>,
    pattern: Option<Arc<Pattern>>,
}

/// Whole lines of one file.
pub(super) struct Block<'a> {
    pub bytes: &'a [u8],
    pub start: Place,
    /// Every line of the file is known to be a record.
    pub is_clean: bool,
    pub ends_log: bool,
}

#[derive(Default)]
pub(super) struct Sifted {
    pub found: Vec<Scanned>,
    /// The starts of the records that may hold `NaN` or `Infinity`, in order.
    pub not_strict: Vec<usize>,
}

impl Sieve {
    pub fn of(query: &Query) -> Sieve {
        Sieve {
            conditions: query.conditions.clone(),
            prefilter: Prefilter::for_all(&query.conditions),
            pattern: query.pattern.clone(),
        }
    }

    /// Gives what each share of the block holds, in order.
    pub fn sift(&self, block: &Block, threads: usize) -> Vec<Sifted> {
        let len = block.bytes.len();
        let count = threads.min(len.div_ceil(SHARE_BYTES)).max(1);
        let line_start_after =
            |at: usize| memchr::memchr(b'\n', &block.bytes[at..]).map_or(len, |lf| at + lf + 1);
        let mut start = 0;
        let ends = (1..count).map(|nth| line_start_after(len / count * nth)).chain([len]);
        let shares = Vec::from_iter(ends.map(|end| std::mem::replace(&mut start, end)..end));
        map_in_parallel(&shares, |share| self.sift_share(block, share.clone()))
    }

    fn sift_share(&self, block: &Block, share: Range<usize>) -> Sifted {
        let (mut sifted, bytes) = (Sifted::default(), &block.bytes[share.clone()]);
        let pattern = self.pattern.as_deref();
        // A search skips lines that cannot match without parsing them, so damage inside them may
        // go unreported.
        let is_passed_over = |lines: &[u8]| {
            pattern.is_some_and(|it| {
                !it.may_be_in(lines) && (block.is_clean || jsonl::looks_sound(lines))
            })
        };
        if is_passed_over(bytes) {
            return sifted;
        }
        let matches = |record: &[u8]| {
            self.conditions.iter().all(|it| it.holds_for(record))
                && pattern.is_none_or(|pattern| pattern.is_in(record))
        };
        let mut take = |line: Range<usize>, meets_conditions: bool| {
            let (start, text) = (share.start + line.start, &bytes[line]);
            // If every line is known to be a record, test the filter first, and parse only the
            // lines that match.
            let is_checked =
                block.is_clean && !self.conditions.is_empty() && text.starts_with(b"{");
            let is_match =
                || meets_conditions && pattern.is_none() || matches(text.trim_ascii_end());
            if is_passed_over(text) || is_checked && !is_match() {
                return;
            }
            let split = jsonl::split(text);
            if let Some(damage) = split.damage {
                sifted.found.push(Scanned::Damage(DamagedLine {
                    place: block.start.plus(start as u64),
                    damage,
                    salvaged: split.records().len(),
                    is_unfinished: block.ends_log && start + text.len() == block.bytes.len(),
                }));
            }
            for at in split.records() {
                if is_checked && split.damage.is_none() || matches(&text[at.clone()]) {
                    if !split.is_strict {
                        sifted.not_strict.push(start + at.start);
                    }
                    sifted.found.push(Scanned::Record(start + at.start..start + at.end));
                }
            }
        };
        match self.prefilter.as_ref().filter(|_| block.is_clean) {
            Some(prefilter) => prefilter.each_line(bytes, take),
            None => lines_of(bytes).for_each(|line| take(line, false)),
        }
        sifted
    }
}
