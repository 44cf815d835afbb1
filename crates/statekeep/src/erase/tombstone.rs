//! Having an erasure reach the other machines of a two-way sync, without sending them the text.
//!
//! A machine that still has the text finds it by its hash, and erases it as the first one did.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::search::is_archive;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::format::name::likely_database;
use crate::format::{archive, envelope};
use crate::platform::disk::{Kind, Open, SyncSite};
use crate::store::{Maintenance, Store};
use crate::text::json;
use crate::warning::Warning;

const FOLDER: &str = "remote/erased";
const CHUNK_BYTES: u64 = 1 << 20;
/// The longest text, with each of its characters escaped.
const MAX_BYTES: usize = 6 * (16 << 10);
/// Any odd number would do.
const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// Stands for an erased text. Whoever has it can test a guess, and learns nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// Random. It also salts the hashes.
    pub id: String,
    /// The text as it is, and if that differs, as it is inside a JSON string.
    spellings: Vec<Spelling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spelling {
    len: usize,
    /// The top of a rolling sum, which spares most places the hash.
    sum: u16,
    hash: String,
}

impl Tombstone {
    fn new(id: String, text: &str) -> Tombstone {
        let text = text.trim().replace("\r\n", "\n");
        let quoted = json::quote(&text);
        let mut forms = vec![text.as_bytes(), &quoted.as_bytes()[1..quoted.len() - 1]];
        forms.dedup();
        let spelling = |form: &[u8]| Spelling {
            len: form.len(),
            sum: (sum_of(form) >> 48) as u16,
            hash: hash_of(&id, form),
        };
        Tombstone { spellings: forms.into_iter().map(spelling).collect(), id }
    }

    fn find_in(&self, bytes: &[u8]) -> Option<String> {
        self.spellings.iter().take(2).zip([false, true]).find_map(|(spelling, is_quoted)| {
            let len = Some(spelling.len).filter(|len| (1..=MAX_BYTES).contains(len))?;
            let (mut sum, weight) =
                (sum_of(bytes.get(..len - 1)?), FACTOR.wrapping_pow(len as u32));
            let found = bytes.windows(len).find(|window| {
                let whole = sum.wrapping_add(window[len - 1].into()).wrapping_mul(FACTOR);
                sum = whole.wrapping_sub(weight.wrapping_mul(window[0].into()));
                (whole >> 48) as u16 == spelling.sum && hash_of(&self.id, window) == spelling.hash
            })?;
            let text = str::from_utf8(found).ok()?;
            if is_quoted {
                serde_json::from_str(&format!("\"{text}\"")).ok()
            } else {
                Some(text.into())
            }
        })
    }
}

fn sum_of(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum: u64, byte| sum.wrapping_add((*byte).into()).wrapping_mul(FACTOR))
}

fn hash_of(salt: &str, bytes: &[u8]) -> String {
    blake3::keyed_hash(blake3::hash(salt.as_bytes()).as_bytes(), bytes).to_string()
}

impl Store {
    /// Durably notes the text for the next sync, if the store has a two-way remote.
    pub(super) fn leave_tombstone(&self, text: &str) -> Result<()> {
        if !self.link().is_ok_and(|link| link.is_some_and(|link| link.is_two_way())) {
            return Ok(());
        }
        let (disk, tombstone) =
            (self.disk(), Tombstone::new(format!("{:032x}", self.disk().random()), text));
        let path = self.folder().own(FOLDER).join(&tombstone.id);
        disk.create_dirs(&self.folder().own(FOLDER))?;
        disk.replace(&path, &envelope::encode(&tombstone), || Ok(()))?;
        disk.sync_entries_up_to(&path, self.dir(), SyncSite::NewDirectory)
    }

    /// This machine's tombstones that are not among the `published`. It forgets the others.
    #[doc(hidden)]
    pub fn unsent_tombstones(&self, published: &[Tombstone]) -> Result<Vec<Tombstone>> {
        let (disk, folder, mut unsent) = (self.disk(), self.folder().own(FOLDER), Vec::new());
        for (id, _) in disk.entries(&folder)?.into_iter().filter(|(id, _)| !id.starts_with('.')) {
            let path = folder.join(&id);
            if published.iter().any(|tombstone| tombstone.id == id) {
                disk.remove_if_present(&path)?;
            } else if let Some(content) = disk.read(&path, envelope::LIMIT)? {
                let damaged = |it: Error| it.with_hint("delete it, and erase the text again");
                unsent.push(envelope::decode(&content.bytes, &path).map_err(damaged)?);
            }
        }
        Ok(unsent)
    }

    /// Erases each of the texts that any file here still holds.
    #[doc(hidden)]
    pub fn erase_by_tombstones(&self, mut sought: Vec<&Tombstone>) -> Result<()> {
        let mut paths = if sought.is_empty() { Vec::new() } else { self.files_to_search()? };
        while let Some(path) = paths.pop().filter(|_| !sought.is_empty()) {
            let mut texts = Vec::new();
            match self.search_by_hash(&path, &mut sought, &mut texts) {
                Err(error) if !error.is_denial() && error.code() != Code::Damaged => {
                    return Err(error);
                }
                _ => {}
            }
            for text in texts {
                let erased = match self.erase_here(&text, &Maintenance::new(), false) {
                    // A tombstone is input, and this one is of no text that can be erased.
                    Err(error) if matches!(error.code(), Code::Invalid | Code::TooLarge) => {
                        continue;
                    }
                    erased => erased?,
                };
                if let Some(file) = erased.failed.iter().find(|file| self.may_be_sent(file)) {
                    let place = format!("{file}: ");
                    let why = erased.elsewhere.iter().find_map(|it| it.strip_prefix(&place));
                    let message = "nothing was sent, since this file still holds an erased text";
                    return Err(Error::new(Code::InUse, message)
                        .with_path(self.dir().join(file))
                        .with_hint(why.unwrap_or("take the text out, and sync again")));
                }
                let warning = Warning::new(
                    "erased",
                    "a text that was erased on one machine is erased here too",
                );
                self.warn(match erased.elsewhere.is_empty() {
                    true => warning,
                    false => warning
                        .with_hint(format!("it may still be in {}", erased.elsewhere.join("; "))),
                });
            }
        }
        Ok(())
    }

    fn may_be_sent(&self, file: &str) -> bool {
        let contents = self.contents();
        let resolved = FileName::plain(file).and_then(|name| self.resolve(&name));
        resolved.is_ok_and(|it| it.shared_lock.is_none() && !it.is_secret && !it.is_link)
            && !contents.is_local(file)
            && !contents.is_ignored(file)
    }

    /// To close a lock's file or a database would let go of this process's locks on it.
    fn files_to_search(&self) -> Result<Vec<PathBuf>> {
        let is_wanted = |name: &str| !name.ends_with(".lock") && likely_database(name).is_none();
        let files =
            self.tree(false, is_wanted)?.files.into_iter().filter(|name| !self.is_secret(name));
        let (mut paths, mut folders) =
            (Vec::from_iter(files.map(|it| self.dir().join(it))), vec![self.own_dir()]);
        while let Some(folder) = folders.pop() {
            for (entry, kind) in self.disk().entries(&folder)? {
                match kind {
                    Kind::Directory if !["locks", "index", "written"].contains(&&*entry) => {
                        folders.push(folder.join(entry))
                    }
                    Kind::File if is_wanted(&entry) => paths.push(folder.join(entry)),
                    _ => {}
                }
            }
        }
        Ok(paths)
    }

    /// Moves each tombstone whose text the file holds from `sought` to `texts`.
    fn search_by_hash(
        &self,
        path: &Path,
        sought: &mut Vec<&Tombstone>,
        texts: &mut Vec<String>,
    ) -> Result<()> {
        if self.disk().stat_if_present(path)?.is_none_or(|stat| stat.kind != Kind::File) {
            return Ok(());
        }
        let Some(file) = self.disk().open_regular(path, Open::Read)? else { return Ok(()) };
        let mut content: Box<dyn Read> = match is_archive(&*file, path)? {
            true => Box::new(archive::decompress(file.reader(0)).or_cannot("read", path)?),
            false => Box::new(file.reader(0)),
        };
        let mut window = Vec::new();
        loop {
            let read = content.by_ref().take(CHUNK_BYTES).read_to_end(&mut window);
            sought.retain(|it| it.find_in(&window).map(|text| texts.push(text)).is_none());
            match read.map_err(|cause| cause.downcast::<crate::error::Error>()) {
                Err(Ok(failure)) => return Err(failure.with_path(path)),
                Ok(len) if len as u64 == CHUNK_BYTES => {
                    drop(window.drain(..window.len() - MAX_BYTES))
                }
                _ => return Ok(()),
            }
        }
    }
}
