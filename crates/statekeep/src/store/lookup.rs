//! Which file the name of a document or a log means, where several endings are possible.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Store;
use crate::app::Contents;
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::format::segment_list::SegmentList;
use crate::platform::disk::{Kind, Open};
use crate::text::Format;
use crate::text::encoding::decode_lossy;
use crate::text::json::starts_object;
use crate::warning::Warning;

/// How much of a file is read to find its opening brace behind any comments.
const HEAD_BYTES: u64 = 64 << 10;

/// One name, and the files that it can mean.
struct Lookup<'a> {
    store: &'a Store,
    contents: &'a Contents,
    /// The name as it was given.
    bare: FileName,
    /// The name with `.json` or `.jsonl` added, which is all that release 0.1.0 knew.
    usual: FileName,
}

/// Why a file is among those that a name can mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// It is used if it exists.
    Name,
    /// It is used if it holds a JSON object.
    Content,
    /// It is never used, but whoever gave the name may have meant it.
    Resemblance,
}

impl Store {
    /// The file of the document `name`. Warns `ambiguous_name` of any other that it could be.
    pub(crate) fn name_document(&self, name: &str) -> Result<FileName> {
        let (contents, usual) = (self.contents(), FileName::document(name)?);
        let Some(lookup) = Lookup::new(self, &contents, name, &usual) else { return Ok(usual) };
        let (files, new) = lookup.documents();
        lookup.choose(&files, new)
    }

    /// The files besides `NAME.json` that the document `name` would mean if they existed.
    pub(crate) fn other_documents(&self, name: &str) -> Vec<FileName> {
        let (contents, usual) = (self.contents(), FileName::document(name).ok());
        let lookup = usual.and_then(|usual| Lookup::new(self, &contents, name, &usual));
        let files = lookup.iter().flat_map(|lookup| lookup.documents().0).skip(1);
        let is_open = |(file, claim): &(FileName, Claim)| {
            *claim != Claim::Resemblance && contents.check_not_plain(file).is_ok()
        };
        files.filter(is_open).map(|(file, _)| file).collect()
    }

    /// Whether damage in this file should fail `verify`. A stray `.yaml` may be another
    /// program's template.
    pub(crate) fn answers_for(&self, file: &FileName) -> bool {
        let contents = self.contents();
        let is_declared = || {
            if file.is_log() {
                contents.declares_log(file)
            } else {
                contents.declares_document(file)
            }
        };
        file.has_json_ending()
            || is_declared() && contents.is_meant(file)
            || self.folder().has_written(file).unwrap_or(true)
    }

    /// The active file of the log `name`. Warns as [`Store::name_document`] does.
    pub(crate) fn name_log(&self, name: &str) -> Result<FileName> {
        let (contents, usual) = (self.contents(), FileName::log(name)?);
        let Some(lookup) = Lookup::new(self, &contents, name, &usual) else { return Ok(usual) };
        let bare = &lookup.bare;
        if bare.is_log() {
            let mut files = [(usual, Claim::Name), (bare.clone(), Claim::Name)];
            files.rotate_left(usize::from(bare.ending() == "jsonl"));
            return lookup.choose(&files, bare);
        }
        let claim = if contents.declares_log(&usual) { Claim::Resemblance } else { Claim::Name };
        let mut files = vec![(usual.clone(), Claim::Name)];
        files.extend(lookup.ending_in("ndjson").map(|file| (file, claim)));
        lookup.choose(&files, &usual)
    }
}

impl<'a> Lookup<'a> {
    /// `None` if the name can only be `usual`.
    fn new(store: &'a Store, contents: &'a Contents, name: &str, usual: &FileName) -> Option<Self> {
        let bare = FileName::plain(name).ok().filter(|bare| bare != usual)?;
        Some(Lookup { store, contents, bare, usual: usual.clone() })
    }

    /// The files that a document's name can mean, in order, and the one to create if none exists.
    fn documents(&self) -> (Vec<(FileName, Claim)>, &FileName) {
        let Lookup { contents, bare, usual, .. } = self;
        let mut files = vec![(usual.clone(), Claim::Name)];
        if let Some(format) = Format::of_name(bare.as_str()) {
            files.insert(usize::from(format != Format::Json), (bare.clone(), Claim::Name));
            return (files, bare);
        }
        let has_format = contents.format_given(bare).is_some();
        if !bare.is_log() {
            files.push((bare.clone(), if has_format { Claim::Name } else { Claim::Content }));
        }
        let is_declared = contents.declares_document(usual);
        for (ending, format) in &Format::ENDINGS[1..] {
            let is_open = !has_format && (*format == Format::Json || !is_declared);
            let claim = if is_open { Claim::Name } else { Claim::Resemblance };
            files.extend(self.ending_in(ending).map(|file| (file, claim)));
        }
        (files, if has_format { bare } else { usual })
    }

    fn ending_in(&self, ending: &str) -> Option<FileName> {
        FileName::plain(&format!("{}.{ending}", self.bare)).ok()
    }

    /// The first of `files` that exists, or else `new`.
    fn choose(&self, files: &[(FileName, Claim)], new: &FileName) -> Result<FileName> {
        let (mut chosen, mut passed_over) = (None, Vec::new());
        for (file, claim) in files {
            let found = match self.find(file, *claim, chosen.is_none()) {
                Ok(None) => continue,
                Ok(Some(found)) => found,
                Err(_) if chosen.is_some() || *claim == Claim::Resemblance => continue,
                // Not an error yet: the first use of the file fails, and says why.
                Err(_) if self.is_closed() => return Ok(self.usual.clone()),
                Err(error) => return Err(error),
            };
            let is_usable = chosen.is_none()
                && *claim != Claim::Resemblance
                && self.is_as_secret(&found)
                && (*claim != Claim::Content || self.holds_object(&found)?);
            match claim {
                _ if is_usable => chosen = Some(found),
                Claim::Content
                    if chosen.is_some() && !self.holds_object(&found).unwrap_or(false) => {}
                _ => passed_over.push(found),
            }
        }
        let new = || if self.is_as_secret(new) { new.clone() } else { self.usual.clone() };
        let chosen = chosen.unwrap_or_else(new);
        // A file that the manifest names in full is a document or a log of its own.
        passed_over.retain(|other| *other == self.bare || !self.contents.names_in_full(other));
        passed_over.iter().for_each(|other| self.warn(&chosen, other));
        Ok(chosen)
    }

    /// The file, in the spelling in which it exists. The slower checks are made only with
    /// `decides`, when no other file has been chosen yet.
    fn find(&self, file: &FileName, claim: Claim, decides: bool) -> Result<Option<FileName>> {
        let is_guess = claim == Claim::Content || ![&self.usual, &self.bare].contains(&file);
        if is_guess && self.contents.check_not_plain(file).is_err() {
            return Ok(None);
        }
        if self.exists(file, decides)? {
            return Ok(Some(file.clone()));
        }
        if !decides || *file == self.bare || self.store.ignores_case() {
            return Ok(None);
        }
        // Only `.TOML` and `.Toml` are tried. Finding every mix would take a listing of the folder
        // for each new name.
        let ending = file.ending();
        let capitals = ending.to_ascii_uppercase();
        let capitalised = String::from_iter(capitals.chars().take(1).chain(ending.chars().skip(1)));
        for file in [capitals, capitalised].iter().filter_map(|it| self.ending_in(it)) {
            // A log may be packed, and then only its archive is there.
            if self.exists(&file, file.is_log())? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    fn exists(&self, file: &FileName, is_thorough: bool) -> Result<bool> {
        let (disk, Some(path)) = (self.store.disk(), self.path_of(file)) else { return Ok(false) };
        let is_there = |name: FileName| disk.stat(&self.store.folder().file(&name)).is_ok();
        match disk.stat_if_present(&path)? {
            Some(stat) => Ok(stat.kind != Kind::Directory || *file == self.usual),
            None if !is_thorough => Ok(false),
            None if disk.read_link(&path).or_cannot("look at", &path)?.is_some() => Ok(true),
            None if self.contents.archive_of(file).is_some_and(is_there) => Ok(true),
            // An interrupted seal leaves a log with segments and no active file.
            None if file.is_log() && self.contents.log(file).segment_bytes.is_some() => {
                let list = self.store.folder().file(&SegmentList::name_for(file));
                Ok(disk.stat_if_present(&list)?.is_some())
            }
            None => Ok(false),
        }
    }

    /// Whether the usual file cannot be looked at, as in a folder that is closed to this user.
    fn is_closed(&self) -> bool {
        let error = self.path_of(&self.usual).and_then(|path| self.store.disk().stat(&path).err());
        error.is_some_and(|error| ![ErrorKind::NotFound, ErrorKind::Other].contains(&error.kind()))
    }

    /// `None` for a secret document where there is no config directory.
    fn path_of(&self, file: &FileName) -> Option<PathBuf> {
        let is_elsewhere = !self.usual.is_log() && self.contents.document(file).secret;
        let directory =
            if is_elsewhere { self.store.app().secret_dir().ok()? } else { self.store.dir() };
        Some(file.under(directory))
    }

    /// Whether `file` is secret if the usual file is. What is written under a secret's name must
    /// not reach a file that backups include.
    fn is_as_secret(&self, file: &FileName) -> bool {
        *file == self.usual
            || !self.store.is_secret(self.usual.as_str())
            || self.store.is_secret(file.as_str())
    }

    /// Whether the file starts like a JSON object, damaged or not. An empty file counts if the
    /// store wrote it, since a power cut may have emptied it.
    fn holds_object(&self, file: &FileName) -> Result<bool> {
        let Some(path) = self.path_of(file) else { return Ok(false) };
        let head = self.head_of(&path)?;
        let text = decode_lossy(&head);
        match text.trim_matches(|it: char| it.is_whitespace() || "\0\u{feff}".contains(it)) {
            "" => self.store.folder().has_written(file),
            text => Ok(starts_object(text)),
        }
    }

    fn head_of(&self, path: &Path) -> Result<Vec<u8>> {
        let (disk, mut head) = (self.store.disk(), Vec::new());
        let stat = disk.stat_if_present(path)?.filter(|stat| stat.kind == Kind::File);
        if let Some(stat) = stat
            && let Some(file) = disk.open_regular(path, Open::Read)?
        {
            head.resize(stat.signature.len.min(HEAD_BYTES) as usize, 0);
            file.read_at(&mut head, 0).or_cannot("read", path)?;
        }
        Ok(head)
    }

    fn warn(&self, chosen: &FileName, other: &FileName) {
        let message = format!("{:?} means {chosen}, and not {other}", self.bare.as_str());
        let hint = match *other == self.bare {
            false => "give the file's name in full, or remove the one that is not used".to_owned(),
            true if self.exists(chosen, false).unwrap_or(true) => {
                format!("to reach {other}, rename or remove {chosen}")
            }
            true => format!("to use {other}, give it a \"format\" in the manifest"),
        };
        let path = self.path_of(other).unwrap_or_default();
        self.store.warn(Warning::new("ambiguous_name", message).with_path(path).with_hint(hint));
    }
}
