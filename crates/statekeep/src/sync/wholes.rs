//! Taking in a document or a plain file.

use std::path::Path;

use super::base::{Base, Shared};
use super::conflicts::NewConflict;
use super::intake::{Arrival, Item};
use super::names::Kind;
use super::outcome::{Mine, Outcome, Target, Workshop};
use super::outline::{MAX_TEXT_BYTES, as_text};
use super::source::{Digest, Source, digest};
use crate::document::Handle;
use crate::error::{Code, Error, Result};
use crate::merge::document::Base as MergeBase;
use crate::merge::{Side, merge_lines};
use crate::text::encoding::{Encoding, decode_lossy};
use crate::text::json::MAX_DOCUMENT_BYTES;

pub(super) const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// What became of both sides' versions.
enum Choice {
    Side(Side),
    /// The other side's version is a conflict.
    Over(Side),
    Merged(Vec<u8>),
}

/// Also gives the digest that [`Shared::respelled`] is to have.
pub(super) fn decide(
    base: &Base,
    item: &Item,
    workshop: &mut Workshop,
) -> Result<(Outcome, Option<Digest>)> {
    let (store, name, theirs) = (&base.store, &item.name, item.theirs.get(&item.name));
    let (path, old) = (store.folder().file(name), base.files.get(name.as_str()));
    let mut outcome = Outcome::of(store, item, workshop)?;
    let mine = outcome.files().next().map(|name| Mine::open(store, name, 0)).transpose()?;
    for side in mine.iter().map(|it| &it.source).chain(theirs.map(|it| &it.target.source)) {
        if side.slice(0..SQLITE_MAGIC.len() as u64).bytes(&path)? == SQLITE_MAGIC {
            return Err(
                Error::invalid("a SQLite database stays on its machine").with_hint("rename one")
            );
        }
    }
    let handle =
        (item.kind == Kind::Document).then(|| Handle::new(store, name.clone(), name.as_str()));
    let (handle, mut my_file) = (handle.transpose()?, None);
    let mut my_share = mine.as_ref().map(|it| (it.source.clone(), it.measure.digest));
    if let Some((handle, mine)) = handle.as_ref().zip(mine.as_ref()) {
        let file = my_file.insert(document_bytes(&mine.source, &path)?);
        let share = handle.share_of(file)?;
        handle.check_is_not_newer(&share.value)?;
        my_share = Some((Source::of_bytes(share.bytes.clone()), digest(&share.bytes)));
    }
    let choice = match (&my_share, theirs) {
        (mine, _) if is_as_shared(old, mine.as_ref().map(|it| it.1)) => Choice::Side(Side::Theirs),
        (None, None) => Choice::Side(Side::Theirs),
        (None, Some(_)) => Choice::Over(Side::Theirs),
        (Some(_), None) => Choice::Over(Side::Mine),
        (Some((_, mine)), Some(theirs)) if *mine == theirs.measure.digest => {
            Choice::Side(Side::Mine)
        }
        (Some((mine, _)), Some(theirs)) => {
            merge(base, item, handle.as_ref(), mine, theirs, &mut outcome)?
        }
    };
    if let Choice::Over(kept) = choice {
        let sides = [mine.as_ref().map(|it| &it.source), theirs.map(|it| &it.target.source)];
        outcome.conflicts.push(NewConflict::of_file(store, workshop, name, sides, kept)?);
    }
    let is_theirs = matches!(choice, Choice::Side(Side::Theirs) | Choice::Over(Side::Theirs));
    let mut target = match choice {
        Choice::Side(Side::Mine) | Choice::Over(Side::Mine) => return Ok((outcome, None)),
        Choice::Side(Side::Theirs) | Choice::Over(Side::Theirs) => {
            theirs.map(|it| it.target.clone())
        }
        Choice::Merged(bytes) => {
            Some(Target { source: Source::of_bytes(bytes), mode: 0, modified_ns: None })
        }
    };
    let mut respelled = None;
    if let (Some(handle), Some(file), Some(target)) = (&handle, &my_file, &mut target)
        && !handle.spec().local.is_empty()
    {
        let shared = target.source.bytes(&path)?;
        let (bytes, clashes) = handle.with_local_values(&shared, file)?;
        outcome
            .conflicts
            .extend(clashes.into_iter().map(|it| NewConflict::of_value(store, name, it)));
        if is_theirs || theirs.is_some_and(|it| it.measure.digest == digest(&shared)) {
            respelled = Some(digest(&handle.share_of(&bytes)?.bytes));
        }
        target.source = Source::of_bytes(bytes);
    }
    outcome.set(store, workshop, (name, item.kind, false), mine.as_ref(), target.as_ref())?;
    Ok((outcome, respelled))
}

fn is_as_shared(old: Option<&Shared>, now: Option<Digest>) -> bool {
    old.zip(now).map_or(old.is_none() && now.is_none(), |(old, now)| old.is(now))
}

pub(super) fn document_bytes(source: &Source, path: &Path) -> Result<Vec<u8>> {
    check_document_size(source.len()).and_then(|()| source.bytes(path))
}

pub(super) fn check_document_size(len: u64) -> Result<()> {
    if len <= MAX_DOCUMENT_BYTES as u64 {
        return Ok(());
    }
    Err(Error::new(Code::TooLarge, "the document is larger than 256 MiB")
        .with_hint("split it, or list it under `files` in the manifest"))
}

fn merge(
    base: &Base,
    item: &Item,
    handle: Option<&Handle>,
    mine: &Source,
    theirs: &Arrival,
    outcome: &mut Outcome,
) -> Result<Choice> {
    let (name, path) = (&item.name, base.store.folder().file(&item.name));
    if handle.is_none() && mine.len().max(theirs.measure.len) > MAX_TEXT_BYTES {
        return Ok(Choice::Over(Side::Theirs));
    }
    let (mine, theirs) = (mine.bytes(&path)?, theirs.target.source.bytes(&path)?);
    let Some(handle) = handle else {
        let Some((my_text, their_text)) = as_text(&mine).zip(as_text(&theirs)) else {
            return Ok(Choice::Over(Side::Theirs));
        };
        let (_, old) = base.text_of(name, &[], [&my_text, &their_text])?.unwrap_or_default();
        let merged = merge_lines(&old, &my_text, &their_text);
        let merged = merged.map(|text| Choice::Merged(Encoding::of(&theirs).encode(text)));
        return Ok(merged.unwrap_or(Choice::Over(Side::Theirs)));
    };
    let values = [handle.value_of(&mine)?, handle.value_of(&theirs)?];
    let texts = [&mine, &theirs].map(|bytes| decode_lossy(bytes));
    let texts = texts.each_ref().map(|text| text.trim_start_matches('\u{feff}'));
    let (value, text) = base.text_of(name, &[&values[0], &values[1]], texts)?.unwrap_or_default();
    let old = MergeBase { value: Some(&*value).filter(|it| !it.is_empty()), text: &text };
    match handle.merge_shares(old, [&mine, &theirs]) {
        Ok((bytes, clashes)) => {
            let conflicts =
                clashes.into_iter().map(|it| NewConflict::of_value(&base.store, name, it));
            outcome.conflicts.extend(conflicts);
            Ok(Choice::Merged(bytes))
        }
        // The format cannot hold the merged value.
        Err(error) if matches!(error.code(), Code::Invalid | Code::TooLarge) => {
            Ok(Choice::Over(Side::Theirs))
        }
        Err(error) => Err(error),
    }
}
