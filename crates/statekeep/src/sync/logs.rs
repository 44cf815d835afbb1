//! Taking in a log, however either side has divided or packed it.
//!
//! If one side changed it, its files are taken as they are. If both did, the merged lines are
//! divided as theirs were, and mine go to the end.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::base::Base;
use super::conflicts::NewConflict;
use super::intake::Item;
use super::names::Kind;
use super::outcome::{Mine, Outcome, Target, Workshop};
use super::outline::each_line;
use super::source::{Source, each_chunk, unreadable};
use crate::engine::outside_edit;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive;
use crate::format::name::FileName;
use crate::format::segment_list::{parse_segment_name, segment_name};
use crate::merge::Side;
use crate::merge::log::{self, Line, MergedLog};
use crate::platform::disk::Buffer;
use crate::store::Store;
use crate::text::json;
use crate::text::jsonl::looks_sound;

const BOM: &[u8] = "\u{feff}".as_bytes();

type Files = BTreeMap<FileName, Target>;

/// One side's lines, from all of its files.
#[derive(Default)]
struct Version {
    lines: Vec<Line>,
    /// Where each line is in its part, and whether it has its LF.
    spans: Vec<(Range<u64>, bool)>,
    /// The files as they are when unpacked, each with the index of its first line.
    parts: Vec<(FileName, Target, usize)>,
}

pub(super) fn decide(base: &Base, item: &Item, workshop: &mut Workshop) -> Result<Outcome> {
    let (store, log) = (&base.store, &item.name);
    let mut outcome = Outcome::of(store, item, workshop)?;
    if !item.left_alone.iter().all(|name| outcome.files().any(|it| it == name)) {
        return Err(outside_edit(store.folder(), store.folder().file(log)));
    }
    let mut mine = BTreeMap::new();
    for name in outcome.files().filter(|name| !item.left_alone.contains(name)) {
        let shared_len = base.files.get(name.as_str()).map_or(0, |shared| shared.len);
        mine.insert(name.clone(), Mine::open(store, name, shared_len)?);
    }
    let is_as_shared = |(name, mine): (&FileName, &Mine)| {
        base.files.get(name.as_str()).is_some_and(|shared| shared.is(mine.measure.digest))
    };
    let files = match mine.len() == item.shared.len() && mine.iter().all(is_as_shared) {
        true => Some(their_files(item)),
        false => merge(base, item, &mine, workshop, &mut outcome)?,
    };
    let Some(files) = files else { return Ok(outcome) };
    let may_append = files.keys().chain(mine.keys()).all(|name| name == log);
    for name in mine.keys().filter(|name| !files.contains_key(*name)).chain(files.keys()) {
        outcome.set(
            store,
            workshop,
            (name, Kind::Log, may_append),
            mine.get(name),
            files.get(name),
        )?;
    }
    Ok(outcome)
}

fn their_files(item: &Item) -> Files {
    item.theirs.iter().map(|(name, arrival)| (name.clone(), arrival.target.clone())).collect()
}

/// The files that the log is to have, or `None` if mine stay.
fn merge(
    base: &Base,
    item: &Item,
    mine: &BTreeMap<FileName, Mine>,
    workshop: &mut Workshop,
    outcome: &mut Outcome,
) -> Result<Option<Files>> {
    let (store, log) = (&base.store, &item.name);
    let target =
        |it: &Mine| Target { source: it.source.clone(), mode: it.stat.mode, modified_ns: None };
    let my_files = Files::from_iter(mine.iter().map(|(name, it)| (name.clone(), target(it))));
    // Where both have only appended, the lines that they share need not be looked at.
    let appended_to = base.files.get(log.as_str()).filter(|shared| {
        let starts =
            [mine.get(log).map(|it| it.measure), item.theirs.get(log).map(|it| it.measure)];
        [mine.len(), item.theirs.len(), item.shared.len()] == [1; 3]
            && starts.iter().all(|it| it.and_then(|it| it.start) == Some(shared.digest))
    });
    let skipped = appended_to.map_or(0, |shared| shared.len);
    let my = Version::read(store, log, my_files, skipped)?;
    let their = Version::read(store, log, their_files(item), skipped)?;
    let old = match appended_to {
        Some(_) => Some(Vec::new()),
        None => shared_lines(base, item, [&my, &their])?,
    };
    let MergedLog { lines, clashes } = log::merge(old.as_deref(), &my.lines, &their.lines);

    let removed = [(Side::Mine, mine.is_empty()), (Side::Theirs, item.theirs.is_empty())];
    if let Some((remover, _)) = removed.into_iter().find(|it| it.1 && item.left_alone.is_empty()) {
        let (kept, version, files) = match remover {
            Side::Mine => (Side::Theirs, &their, Some(their_files(item))),
            Side::Theirs => (Side::Mine, &my, None),
        };
        if lines.is_empty() && clashes.is_empty() {
            return Ok(Some(Files::new()));
        }
        let mut whole = Source::default();
        version.parts.iter().for_each(|(_, part, _)| whole.push(part.source.clone()));
        let sides = [Side::Mine, Side::Theirs].map(|side| (side == kept).then_some(&whole));
        outcome.conflicts.push(NewConflict::of_file(store, workshop, log, sides, kept)?);
        return Ok(files);
    }

    let path = store.folder().file(log);
    for clash in clashes {
        let record = |version: &Version, at: Option<usize>| {
            at.map(|at| version.line(at).bytes(&path)).transpose()
        };
        match [record(&my, clash.mine)?, record(&their, clash.theirs)?] {
            [Some(mine), Some(theirs)] if json::equal(&mine, &theirs) => {}
            records => outcome.conflicts.push(NewConflict::of_record(store, log, records)),
        }
    }
    let version = |side| if side == Side::Mine { &my } else { &their };
    let merged = || lines.iter().map(|pick| version(pick.side).lines[pick.index].content);
    let equals = |version: &Version| merged().eq(version.lines.iter().map(|line| line.content));
    if equals(&their) {
        return Ok(Some(their_files(item)));
    } else if equals(&my) {
        return Ok(None);
    }

    let mut files = Files::new();
    let active = Target { source: Source::default(), mode: 0o600, modified_ns: None };
    let start = their.parts.first().filter(|_| skipped > 0).map(|it| it.1.source.slice(0..skipped));
    files.insert(log.clone(), Target { source: start.unwrap_or_default(), ..active });
    let home_of = |place: usize| (place < their.lines.len()).then(|| their.part_of(place));
    let is_run = |a: &log::Pick, b: &log::Pick| {
        let version = version(a.side);
        (a.side, a.index + 1, home_of(a.place)) == (b.side, b.index, home_of(b.place))
            && version.part_of(a.index) == version.part_of(b.index)
    };
    let mut runs = lines.chunk_by(is_run).peekable();
    while let Some(run) = runs.next() {
        let (first, last, version) = (run[0], run[run.len() - 1], version(run[0].side));
        let home = home_of(first.place).map(|at| &their.parts[at]).filter(|(name, ..)| name != log);
        let (name, model) = home.map_or((log, &active), |(name, model, _)| (name, model));
        let file =
            files.entry(name.clone()).or_insert(Target { source: Source::default(), ..*model });
        let ((start, _), (end, has_end)) =
            (&version.spans[first.index], &version.spans[last.index]);
        file.source
            .push(version.parts[version.part_of(first.index)].1.source.slice(start.start..end.end));
        // Another program may yet finish the very last line.
        if !has_end && (runs.peek().is_some() || name != log) {
            file.source.push(Source::of_bytes(b"\n".to_vec()));
        }
    }
    Ok(Some(files))
}

/// The lines that were last shared, or `None` if the two logs may be copies of one that never was.
fn shared_lines(base: &Base, item: &Item, sides: [&Version; 2]) -> Result<Option<Vec<Line>>> {
    let is_joining = |joined| item.theirs.values().any(|arrival| arrival.version <= joined);
    // Both may have renamed one log alike. A single equal line is more likely two records.
    let [mine, theirs] = sides.map(|version| version.lines.get(..2));
    let starts_alike = mine.is_some() && mine == theirs;
    if item.shared.is_empty() && (starts_alike || base.position().joined.is_none_or(is_joining)) {
        return Ok(None);
    }
    let (mut names, mut lines) = (item.shared.clone(), Vec::new());
    names.sort_by_key(|name| order_of(&item.name, name));
    for shared in names.iter().filter_map(|name| base.files.get(name.as_str())) {
        let Some(more) = base.lines_of(shared)? else { return Ok(None) };
        lines.extend(more);
    }
    // The manifest may have given the log its ids since, or taken them away.
    let (now, has_id) = (|| sides.iter().flat_map(|it| &it.lines), |line: &Line| line.id != 0);
    if lines.iter().any(has_id) != now().any(has_id) {
        let ids: HashMap<_, _> = now().map(|line| (line.content, line.id)).collect();
        lines.iter_mut().for_each(|line| line.id = *ids.get(&line.content).unwrap_or(&line.id));
    }
    Ok(Some(lines))
}

/// The archive, then the segments, then the active file.
fn order_of(log: &FileName, file: &FileName) -> u32 {
    let segment = || parse_segment_name(file.as_str()).map_or(0, |(_, number)| number);
    if file == log { u32::MAX } else { segment() }
}

impl Version {
    /// The first `skipped` bytes of its only file are left out.
    fn read(store: &Store, log: &FileName, files: Files, skipped: u64) -> Result<Version> {
        let (contents, path) = (store.contents(), store.folder().file(log));
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|(name, _)| order_of(log, name));
        match &files[..] {
            [(name, packed)] if contents.is_archive(name) => files = unpacked(store, log, packed)?,
            [(name, _), ..] if contents.is_archive(name) => return Err(packed_and_not()),
            _ => {}
        }
        let mut version = Version::default();
        for (name, file) in files {
            let (first, mut at, mut has_records) = (version.lines.len(), skipped, false);
            let content = file.source.slice(skipped..u64::MAX).reader();
            each_line(content, contents.log(log).id.as_ref(), &path, |line, bytes| {
                let mark = if at == 0 && bytes.starts_with(BOM) { BOM.len() } else { 0 };
                has_records =
                    has_records || !bytes.trim_ascii().is_empty() && looks_sound(&bytes[mark..]);
                version
                    .spans
                    .push((at + mark as u64..at + bytes.len() as u64, bytes.ends_with(b"\n")));
                version.lines.push(line);
                at += bytes.len() as u64;
                Ok(())
            })?;
            // Merging the lines of UTF-16, or of indented JSON, would ruin it.
            if skipped == 0 && !has_records && version.lines.len() > first + 1 {
                return Err(Error::new(
                    Code::Damaged,
                    "both changed the log, and one has no records",
                )
                .with_hint("convert it to JSON Lines in UTF-8, or list it under `files`"));
            }
            version.parts.push((name, file, first));
        }
        Ok(version)
    }

    fn part_of(&self, line: usize) -> usize {
        self.parts.partition_point(|(.., first)| *first <= line).saturating_sub(1)
    }

    fn line(&self, at: usize) -> Source {
        self.parts[self.part_of(at)].1.source.slice(self.spans[at].0.clone())
    }
}

pub(super) fn packed_and_not() -> Error {
    Error::new(Code::Conflict, "the log has both a packed file and plain ones")
        .with_hint("`statekeep log pack` joins them")
}

/// The files that an archive stands for.
fn unpacked(store: &Store, log: &FileName, packed: &Target) -> Result<Vec<(FileName, Target)>> {
    let path = store.folder().file(log);
    let stat = store.disk().stat(store.dir()).or_cannot("look at", store.dir())?;
    let buffered = |content: &mut dyn std::io::Read, path: &Path| -> Result<_> {
        let mut buffer = Buffer::default();
        each_chunk(content, path, |chunk| buffer.push(store.disk(), chunk))?;
        let len = buffer.len();
        Ok((Arc::new(buffer).excerpt(0..len, stat), len))
    };
    let mut content =
        archive::decompress(packed.source.reader()).map_err(|it| unreadable(it, &path))?;
    let (file, len) = buffered(&mut content, &path)?;
    let (whole, mut files, mut start) = (Source::of_file(file, 0..len), Vec::new(), 0u64);
    if store.contents().log(log).segment_bytes.is_some() {
        let (file, len) = buffered(&mut packed.source.reader(), &path)?;
        for segment in archive::segments_of(&*file, len).or_cannot("read", &path)? {
            let end = start.saturating_add(segment.len);
            let source = whole.slice(std::mem::replace(&mut start, end)..end);
            let target = Target { source, modified_ns: Some(segment.modified_ns), ..*packed };
            files.push((segment_name(log, segment.number), target));
        }
    }
    files.push((log.clone(), Target { source: whole.slice(start..u64::MAX), ..*packed }));
    Ok(files)
}
