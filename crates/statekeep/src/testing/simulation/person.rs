//! Someone who changes the files without statekeep, and takes no lock.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::content::{self, DATA, Serial, WITH_IDS};
use super::model::{Change, Event};
use crate::platform::disk::{Disk, Open, SyncSite, parent_of};
use crate::testing::disk::Machine;

#[derive(Clone, Copy, Debug)]
pub(super) enum Meddling {
    Edit {
        name: &'static str,
        value: Serial,
        in_place: bool,
        synced: bool,
    },
    /// A line, or if `torn` only its beginning.
    Append {
        name: &'static str,
        value: Serial,
        torn: bool,
        synced: bool,
    },
    DeleteOldestSegment,
}

/// Whether a record is one of the person's.
pub(super) fn wrote(record: &Value) -> bool {
    let serial = record["theirs"].as_str().and_then(Serial::from_text);
    serial.is_some_and(|serial| *record == json!({ "theirs": serial.text() }))
}

impl Meddling {
    pub fn perform(self, machine: &Machine) -> Event {
        let disk = &*machine.outsider();
        match self {
            Meddling::Edit { name, value, in_place, synced } => {
                let mut keys = content::plain_document(machine, name).flatten().unwrap_or_default();
                keys.insert("theirs".to_owned(), value);
                let texts = keys.iter().map(|(key, value)| (key.clone(), value.text().into()));
                let bytes = Value::Object(texts.collect()).to_string();
                let is_synced = edit(disk, name, bytes.as_bytes(), in_place, synced).unwrap();
                let event = if is_synced { Event::Durable } else { Event::Volatile };
                event(Change::Overwrite(name, keys), Ok(0))
            }
            Meddling::Append { name, value, torn, synced } => {
                let line = format!("{}\n", json!({ "theirs": value.text() }));
                let line = &line[..line.len() - if torn { 3 } else { 0 }];
                append(disk, content::log_path(name).as_ref(), line.as_bytes(), synced).unwrap();
                Event::Nothing
            }
            Meddling::DeleteOldestSegment => {
                let path = &content::segments(machine)[0];
                let records = content::plain_records(machine, path);
                disk.remove_file(path.as_ref())
                    .and_then(|()| sync_way(disk, DATA.as_ref()))
                    .unwrap();
                Event::Durable(Change::Lose(WITH_IDS, records), Ok(0))
            }
        }
    }
}

const SITE: SyncSite = SyncSite::InPlace;

/// Says whether the edit is durable. One that is not leaves the old content or the new, never a
/// mixture, which would be the person's own doing.
fn edit(disk: &dyn Disk, name: &str, bytes: &[u8], in_place: bool, sync: bool) -> io::Result<bool> {
    let path = content::document_path(name);
    let target = disk.follow_links(path.as_ref()).unwrap();
    disk.create_dirs(parent_of(&target)).unwrap();
    let draft = target.with_extension("swp");
    let write = |path: &Path| {
        let file = disk.open(path, Open::Create)?;
        file.set_len(0).and_then(|()| file.write_at(bytes, 0)).and_then(|()| file.sync(SITE))
    };
    let is_renamed = !in_place && write(&draft).and_then(|()| disk.rename(&draft, &target)).is_ok();
    if is_renamed && !sync {
        return Ok(false);
    }
    let old = disk.read(&target, u64::MAX).unwrap().map(|content| content.bytes.len());
    if let Some(len @ ..=512) = old.filter(|len| !is_renamed && !sync && bytes.len() <= *len) {
        let file = disk.open(&target, Open::Write)?;
        file.sync(SITE)?;
        file.write_at(&[bytes, &vec![b' '; len - bytes.len()]].concat(), 0)?;
        return Ok(false);
    }
    if !is_renamed {
        write(&target)?;
    }
    disk.remove_if_present(&draft).unwrap();
    sync_way(disk, parent_of(&target))?;
    sync_way(disk, parent_of(path.as_ref())).map(|()| true)
}

fn append(disk: &dyn Disk, path: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
    disk.open_disposable(path, Open::Create)?;
    let file = disk.open(path, Open::Append)?;
    file.append(bytes)?;
    if sync { file.sync(SITE).and_then(|()| sync_way(disk, parent_of(path))) } else { Ok(()) }
}

fn sync_way(disk: &dyn Disk, directory: &Path) -> io::Result<()> {
    directory.ancestors().try_for_each(|step| disk.sync_dir(step, SITE))
}
