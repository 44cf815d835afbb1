//! Which names are shared, and what each of them is a part of.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::app::Contents;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::format::segment_list::parse_segment_name;
use crate::log::owner_of;
use crate::platform::disk::{fold, parent_of};
use crate::store::Store;
use crate::warning::Warning;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Document,
    Log,
    Plain,
}

/// The document, log or plain file that a file is, or is a part of.
pub(super) fn item_of(contents: &Contents, file: &str) -> Result<(FileName, Kind)> {
    let name = FileName::plain(file)?;
    if name.as_str() != file {
        return Err(
            Error::invalid("the name is not in its plain form").with_hint("rename the file")
        );
    }
    Ok(match owner_of(contents, file) {
        Some((log, _)) => (log, Kind::Log),
        None if contents.is_document(&name) => (name, Kind::Document),
        None => (name, Kind::Plain),
    })
}

/// As [`item_of`], for a name that need not be a sound one.
pub(super) fn item_name(contents: &Contents, file: &str) -> String {
    owner_of(contents, file).map_or_else(|| file.to_owned(), |(log, _)| log.to_string())
}

/// Whether the manifest keeps the file on its machine.
pub(super) fn is_local(contents: &Contents, file: &str) -> bool {
    let is_kept = |name: &str| contents.is_local(name) || contents.is_ignored(name);
    is_kept(file) || is_kept(&item_name(contents, file))
}

/// Refuses a name that leads to a secret, through a symlink, or into another store.
///
/// A disk that ignores case may have another spelling. That is refused too, unless the file `is_gone`.
pub(super) fn check_place(store: &Store, name: &FileName, is_gone: bool) -> Result<()> {
    let file = match store.resolve(name) {
        Err(error) if is_gone && error.io_kind() == Some(ErrorKind::NotADirectory) => return Ok(()),
        file => file?,
    };
    let (real, own) = (file.real.to_string_lossy(), name.under(&store.real_dir()));
    let (fault, remedy) = if file.is_secret {
        ("this is a secret file here", "secrets stay on their machine; give each the same manifest")
    } else if file.is_link || fold(&real) != fold(&own.to_string_lossy()) {
        (
            "a symlink is in its place here",
            "put a copy in the link's place, or list it under `local`",
        )
    } else if file.shared_lock.is_some() {
        ("it lies in another store here", "list that folder under `local`")
    } else if file.real != own && !is_gone {
        ("a name here differs from it only by case", "rename one of the two")
    } else {
        return Ok(());
    };
    Err(Error::invalid(fault).with_path(store.folder().file(name)).with_hint(remedy))
}

/// Finds the names that not every disk can hold side by side.
#[derive(Default)]
pub(super) struct Spellings(HashMap<String, Vec<(String, bool)>>);

impl Spellings {
    pub fn of<'a>(names: impl Iterator<Item = &'a str>) -> Spellings {
        let mut spellings = Spellings::default();
        names.for_each(|name| spellings.add(name));
        spellings
    }

    /// Adds a name. Where another differs only by case, a disk that tells them apart just warns.
    pub fn admit(&mut self, store: &Store, name: &FileName) -> Result<Option<Warning>> {
        let (path, mut warning) = (store.folder().file(name), None);
        for (step, is_folder) in steps_of(name.as_str()) {
            for (other, is_other_folder) in self.0.get(&fold(step)).into_iter().flatten() {
                let fault = match other == step {
                    true if is_folder == *is_other_folder => continue,
                    true => format!("{step} is a file on one machine and a folder on another"),
                    false => format!("{step} and {other} differ only by case"),
                };
                let error = Error::new(Code::Exists, fault).with_path(&path);
                if other == step || store.ignores_case() {
                    return Err(error.with_hint("rename one of the two"));
                }
                let hint = "rename one, since a machine whose disk ignores case gets only one";
                warning = Some(Warning { code: "ambiguous_name", ..error.with_hint(hint).into() });
            }
        }
        self.add(name.as_str());
        Ok(warning)
    }

    fn add(&mut self, name: &str) {
        for (step, is_folder) in steps_of(name) {
            let known = self.0.entry(fold(step)).or_default();
            if !known.iter().any(|it| (&*it.0, it.1) == (step, is_folder)) {
                known.push((step.to_owned(), is_folder));
            }
        }
    }
}

/// Each folder on the way, and then the file.
fn steps_of(name: &str) -> impl Iterator<Item = (&str, bool)> {
    name.match_indices('/').map(|(end, _)| (&name[..end], true)).chain([(name, false)])
}

/// Finds the files of many logs, and lists each folder once.
#[derive(Default)]
pub(super) struct LogFiles(HashMap<PathBuf, HashMap<String, Vec<String>>>);

impl LogFiles {
    /// The names that the log's files have or may have.
    pub fn of(&mut self, store: &Store, log: &FileName) -> Result<Vec<FileName>> {
        let (contents, path) = (store.contents(), store.folder().file(log));
        let mut files = Vec::from_iter(contents.archive_of(log).into_iter().chain([log.clone()]));
        if contents.log(log).segment_bytes.is_some() {
            let folder = parent_of(&path);
            if !self.0.contains_key(folder) {
                let mut segments = HashMap::<_, Vec<_>>::new();
                for (entry, _) in store.disk().entries(folder)? {
                    let Some((log, _)) = parse_segment_name(&entry) else { continue };
                    segments.entry(log).or_default().push(entry);
                }
                self.0.insert(folder.to_owned(), segments);
            }
            let segments = self.0[folder].get(log.last_step()).into_iter().flatten();
            files.extend(segments.map(|entry| log.sibling(entry)));
        }
        Ok(files)
    }
}
