//! Walking a stretch of a log in either direction, record by record and damage by damage.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::parts::{Part, Parts, Place};
use super::sieve::{Block, SHARE_BYTES, Sieve};
use super::{Query, RawLog};
use crate::error::{IoContext, Result};
use crate::platform::disk::File;
use crate::platform::threads::cores;
use crate::text::jsonl::{self, Blocks, Damage, MAX_COUNTED_BYTES};
use crate::warning::Warning;

/// More would gain little, since one thread reads the file, and each needs memory.
const MAX_THREADS: usize = 3;

pub(super) struct Scan {
    /// What has not been read from disk yet.
    pub rest: Range<Place>,
    backwards: bool,
    sieve: Sieve,
    /// How many may share the next block.
    threads: usize,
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
            sieve: Sieve::default(),
            threads: 1,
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
        Scan { sieve: Sieve::of(query), stop: query.stop.clone(), ..Scan::new(range, backwards) }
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
        let block = Block { bytes, start: self.block_start, is_clean: part.clean, ends_log };
        self.not_strict.clear();
        for sifted in self.sieve.sift(&block, self.threads) {
            self.found.extend(sifted.found);
            self.not_strict.extend(sifted.not_strict);
        }
        // Where many records are found, parsing them costs more than reading. Larger blocks then
        // let the cores share that work. A pass over many logs uses every core already.
        let is_dense = bytes.len() >= 64 << 10 && self.found.len() >= bytes.len() >> 10;
        self.threads = match is_dense && !log.is_passing {
            true => cores(log.store.disk()).min(MAX_THREADS),
            false => 1,
        };
        self.blocks.grow_up_to((self.threads > 1).then_some(self.threads * SHARE_BYTES));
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
