//! Someone who changes the files without statekeep, and takes no lock.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::content::{self, Content, Keys, Serial, THEIRS};
use super::model::Event;
use super::names::{Name, WITH_IDS, path_of};
use super::world::{Change, Reply};
use crate::platform::disk::{Disk, Open, SyncSite, parent_of};
use crate::testing::disk::Machine;

#[derive(Clone, Copy, Debug)]
pub(super) enum Meddling {
    Edit {
        name: Name,
        value: Serial,
        in_place: bool,
        synced: bool,
    },
    /// A line, or if `torn` only its beginning.
    Append {
        name: Name,
        value: Serial,
        torn: bool,
        synced: bool,
    },
    DeleteOldestSegment,
}

/// Each of the person's lines leaks this.
pub(super) const KEY: &str = "sk-leaked-by-them";

/// Whether a record is one of the person's.
pub(super) fn wrote(record: &Value) -> bool {
    let serial = record["theirs"].as_str().and_then(Serial::from_text);
    let unerased = record.to_string().replace("[erased]", KEY);
    serial.map(|serial| record_of(serial).to_string()).is_some_and(|line| line == unerased)
}

/// Its id comes first and is a number, so even a torn copy shows that no deletion means it.
fn record_of(serial: Serial) -> Value {
    json!({ "id": serial.0, "key": KEY, "theirs": serial.text() })
}

impl Meddling {
    pub fn perform(self, machine: &Machine) -> Event {
        let disk = &*machine.outsider();
        match self {
            Meddling::Edit { name, value, in_place, synced } => {
                // The link's removal may be committed, and not yet published.
                let name = content::reached_by(machine, name);
                let mut keys = match content::plain(machine, name) {
                    Some(Some(Content::Document(keys))) => keys,
                    _ => Keys::new(),
                };
                keys.insert(THEIRS.to_owned(), value);
                let texts = keys.iter().map(|(key, value)| (key.clone(), value.text().into()));
                let bytes = Value::Object(texts.collect()).to_string();
                let is_link = machine.link(path_of(name)).is_some();
                let is_synced = edit(disk, name, bytes.as_bytes(), in_place, synced).unwrap();
                let event = if is_synced { Event::Durable } else { Event::Volatile };
                event(Change::Overwrite(name, keys, is_link), Ok(Reply::default()))
            }
            Meddling::Append { name, value, torn, synced } => {
                let line = format!("{}\n", record_of(value));
                let line = &line[..line.len() - if torn { 3 } else { 0 }];
                append(disk, path_of(name).as_ref(), line.as_bytes(), synced).unwrap();
                // A commit that is not yet published may still move or remove the file, or the link.
                Event::Uncertain(vec![Change::Touch(content::reached_by(machine, name))])
            }
            Meddling::DeleteOldestSegment => {
                let path = &content::segments(machine, WITH_IDS)[0];
                let records = content::plain_records(machine, path);
                disk.remove_file(path).and_then(|()| sync_way(disk, parent_of(path))).unwrap();
                Event::Durable(Change::Lose(records), Ok(Reply::default()))
            }
        }
    }
}

/// Opens a log and writes half a line. Gives what writes the rest, syncs it and closes the file.
pub(super) fn begin_line(machine: &Machine, log: Name, value: Serial) -> impl FnOnce() + use<> {
    let (disk, line) = (machine.outsider(), format!("{}\n", record_of(value)));
    let (path, half) = (path_of(log), line.len() - 5);
    append(&*disk, path.as_ref(), &line.as_bytes()[..half], true).unwrap();
    let file = disk.open(path.as_ref(), Open::Append).unwrap();
    move || file.append(&line.as_bytes()[half..]).and_then(|()| file.sync(SITE)).unwrap()
}

const SITE: SyncSite = SyncSite::InPlace;

/// Says whether the edit is durable. One that is not leaves the old content or the new, never a
/// mixture, which would be the person's own doing.
fn edit(disk: &dyn Disk, name: &str, bytes: &[u8], in_place: bool, sync: bool) -> io::Result<bool> {
    let path = path_of(name);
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
    let path = &disk.follow_links(path).unwrap();
    disk.open_disposable(path, Open::Create)?;
    let file = disk.open(path, Open::Append)?;
    file.append(bytes)?;
    if sync { file.sync(SITE).and_then(|()| sync_way(disk, parent_of(path))) } else { Ok(()) }
}

fn sync_way(disk: &dyn Disk, directory: &Path) -> io::Result<()> {
    directory.ancestors().try_for_each(|step| disk.sync_dir(step, SITE))
}
