//! Walking a stretch of a log in either direction, record by record and damage by damage.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::filter::Condition;
use super::parts::{Part, Parts, Place};
use super::prefilter::Prefilter;
use super::{Pattern, Query, RawLog};
use crate::error::{IoContext, Result};
use crate::platform::disk::File;
use crate::text::jsonl::{self, Blocks, Damage, MAX_COUNTED_BYTES, lines_of};
use crate::warning::Warning;

pub(super) struct Scan {
    /// What has not been read from disk yet.
    pub rest: Range<Place>,
    backwards: bool,
    conditions: Vec<Condition>,
    prefilter: Option<Prefilter>,
    pattern: Option<Arc<Pattern>>,
    /// Ends the scan early, once another thread sets it.
    pub stop: Option<Arc<AtomicBool>>,
    open: Option<(Part, Arc<dyn File>)>,
    blocks: Blocks,
    block_start: Place,
    /// What the last block holds that has not been handed out.
    found: VecDeque<Scanned>,
    /// The starts of the last block's records that may hold `NaN` or `Infinity`, in order.
    not_strict: Vec<usize>,
    /// A place, and how many lines of its file end before it.
    counted: (Place, u64),
    began_at: Place,
}

pub(super) enum Scanned {
    /// A record that meets the conditions, as a range of the last block.
    Record(Range<usize>),
    Damage(DamagedLine),
    /// A sealed segment went away after the log was looked at.
    Gone(u32),
}

#[derive(Clone, Copy)]
pub(super) struct DamagedLine {
    pub place: Place,
    pub damage: Damage,
    pub salvaged: usize,
    /// It ends the log and has no LF, so it may still be being written.
    pub is_unfinished: bool,
}

impl Scan {
    pub fn new(range: Range<Place>, backwards: bool) -> Scan {
        Scan {
            began_at: if backwards { range.end } else { range.start },
            rest: range,
            backwards,
            conditions: Vec::new(),
            prefilter: None,
            pattern: None,
            stop: None,
            open: None,
            blocks: Blocks::new(0..0),
            block_start: Place::default(),
            found: VecDeque::new(),
            not_strict: Vec::new(),
            counted: Default::default(),
        }
    }

    /// Finds only the records that meet the query's conditions and have its pattern.
    pub fn choosing(range: Range<Place>, backwards: bool, query: &Query) -> Scan {
        Scan {
            conditions: query.conditions.clone(),
            prefilter: Prefilter::for_all(&query.conditions),
            pattern: query.pattern.clone(),
            stop: query.stop.clone(),
            ..Scan::new(range, backwards)
        }
    }

    /// Spares the small first reads, for a caller that is likely to read on to the end.
    pub fn expect_all(&mut self) {
        self.blocks.expect_all();
    }

    /// The bytes and the place of a record that was just found.
    pub fn record(&self, at: &Range<usize>) -> (&[u8], Place) {
        (&self.blocks.bytes()[at.clone()], self.block_start.plus(at.start as u64))
    }

    /// A record that was just found, as JSON, if it is stored with `NaN` or `Infinity`.
    pub fn converted(&self, at: &Range<usize>) -> Option<Vec<u8>> {
        self.not_strict.binary_search(&at.start).ok()?;
        if let Cow::Owned(json) = jsonl::as_json(self.record(at).0) { Some(json) } else { None }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    pub fn is_drained(&self) -> bool {
        self.found.is_empty()
    }

    pub fn is_at_end(&self, parts: &Parts) -> bool {
        self.is_drained() && self.open.is_none() && parts.within(self.rest.clone()).next().is_none()
    }

    /// Goes on with `range`, in a log that has been looked at again.
    pub fn resume(&mut self, range: Range<Place>) {
        (self.rest, self.open) = (range, None);
        self.found.clear();
    }

    pub fn next(&mut self, log: &RawLog, parts: &mut Parts) -> Result<Option<Scanned>> {
        loop {
            let found = if self.backwards { self.found.pop_back() } else { self.found.pop_front() };
            if found.is_some() || !self.read_block(log, parts)? {
                return Ok(found);
            }
        }
    }

    /// False at the end.
    fn read_block(&mut self, log: &RawLog, parts: &mut Parts) -> Result<bool> {
        if self.is_stopped() {
            return Ok(false);
        }
        let Some((part, file)) = self.open.clone() else {
            let mut ahead = parts.within(self.rest.clone());
            let Some((part, range)) =
                (if self.backwards { ahead.next_back() } else { ahead.next() })
            else {
                return Ok(false);
            };
            drop(ahead);
            self.blocks.range = range;
            self.open = parts.open(log, part.segment)?.map(|file| (part, file));
            if self.open.is_none() {
                self.found.push_back(Scanned::Gone(part.segment));
                self.leave(part);
            }
            return Ok(true);
        };
        let block =
            if self.backwards { self.blocks.next_back(&*file) } else { self.blocks.next(&*file) };
        let Some(block) = block.or_cannot("read", &parts.path(log, part.segment))? else {
            self.leave(part);
            return Ok(true);
        };
        self.block_start = Place::new(part.segment, block.span.start);
        let ends_log = Place::new(part.segment, block.span.end) == parts.end();
        if block.oversized {
            let (place, damage) = (self.block_start, Damage::TooLong);
            self.found.push_back(Scanned::Damage(DamagedLine {
                place,
                damage,
                salvaged: 0,
                is_unfinished: false,
            }));
        }
        let bytes = self.blocks.bytes();
        self.not_strict.clear();
        let pattern = self.pattern.as_deref();
        // A search skips lines that cannot match without parsing them, so damage inside them may
        // go unreported.
        let is_passed_over = |lines: &[u8]| {
            pattern
                .is_some_and(|it| !it.may_be_in(lines) && (part.clean || jsonl::looks_sound(lines)))
        };
        if is_passed_over(bytes) {
            return Ok(true);
        }
        let matches = |record: &[u8]| {
            self.conditions.iter().all(|it| it.holds_for(record))
                && pattern.is_none_or(|pattern| pattern.is_in(record))
        };
        let mut take = |line: Range<usize>, meets_conditions: bool| {
            let text = &bytes[line.clone()];
            // If every line is known to be a record, test the filter first, and parse only the
            // lines that match.
            let is_checked = part.clean && !self.conditions.is_empty() && text.starts_with(b"{");
            let is_match =
                || meets_conditions && pattern.is_none() || matches(text.trim_ascii_end());
            if is_passed_over(text) || is_checked && !is_match() {
                return;
            }
            let split = jsonl::split(text);
            if let Some(damage) = split.damage {
                self.found.push_back(Scanned::Damage(DamagedLine {
                    place: self.block_start.plus(line.start as u64),
                    damage,
                    salvaged: split.records().len(),
                    is_unfinished: ends_log && line.end == bytes.len(),
                }));
            }
            for at in split.records() {
                if is_checked && split.damage.is_none() || matches(&text[at.clone()]) {
                    if !split.is_strict {
                        self.not_strict.push(line.start + at.start);
                    }
                    self.found
                        .push_back(Scanned::Record(line.start + at.start..line.start + at.end));
                }
            }
        };
        match self.prefilter.as_ref().filter(|_| part.clean) {
            Some(prefilter) => prefilter.each_line(bytes, take),
            None => lines_of(bytes).for_each(|line| take(line, false)),
        }
        Ok(true)
    }

    fn leave(&mut self, part: Part) {
        self.open = None;
        match self.backwards {
            true => self.rest.end = Place::new(part.segment, 0),
            false => self.rest.start = Place::new(part.segment, part.len).min(self.rest.end),
        }
    }

    /// The number of the line at `place`. `None` if counting the lines would cost far more than
    /// the read itself.
    pub fn line_at(&mut self, log: &RawLog, parts: &mut Parts, place: Place) -> Option<u64> {
        if self.counted.0.segment() != place.segment() {
            self.counted = (Place::new(place.segment(), 0), 0);
        }
        let (from, to) = (self.counted.0.offset(), place.offset());
        let has_read_it = self.began_at <= self.counted.0 && !self.backwards;
        if from.abs_diff(to) > MAX_COUNTED_BYTES && !has_read_it {
            return None;
        }
        let file = parts.open(log, place.segment()).ok()??;
        let mut between = 0;
        let count = |chunk: &[u8]| {
            between += memchr::memchr_iter(b'\n', chunk).count() as u64;
            Ok(())
        };
        file.each_chunk(from.min(to)..from.max(to), &log.path, count).ok()?;
        let lines = if from <= to {
            self.counted.1 + between
        } else {
            self.counted.1.checked_sub(between)?
        };
        self.counted = (place, lines);
        Some(lines + 1)
    }

    pub fn warning(&mut self, log: &RawLog, parts: &mut Parts, line: DamagedLine) -> Warning {
        let mut warning = if line.is_unfinished && line.damage == Damage::Torn {
            Warning::new("torn_tail", "the last line is cut short, or is still being written")
                .with_hint("the next append moves it to quarantine, unless it is finished by then")
        } else {
            let outcome = match line.salvaged {
                0 => "it was skipped".to_owned(),
                1 => "1 record was salvaged".to_owned(),
                count => format!("{count} records were salvaged"),
            };
            Warning::new("damaged", format!("{}; {outcome}", line.damage.describe()))
                .with_hint(format!("{} moves the damage to quarantine", log.repair_command()))
        };
        warning.line = self.line_at(log, parts, line.place);
        if warning.line.is_none() {
            warning.message += &format!(" (at byte {})", line.place.offset());
        }
        warning.with_path(parts.path(log, line.place.segment()))
    }
}
