//! All of a store's documents, and what is wrong with each. One bad file hides no other.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::handle::Handle;
use super::reading::Reading;
use super::secret::QUARANTINE_DIR;
use super::stored::Stored;
use super::view::View;
use crate::app::Contents;
use crate::error::{Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Kind, Stat, timestamp};
use crate::store::Store;
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::warning::Warning;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A document that has a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DocumentInfo {
    /// The name, with its extension.
    pub name: String,
    /// The file's size.
    pub bytes: u64,
    /// When it last changed, in RFC 3339 and UTC.
    pub modified_at: String,
    /// Whether its values must not be shown or copied.
    pub secret: bool,
    /// The gravest thing that is wrong with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Warning>,
}

impl Store {
    /// Every document that has a file, by name. Each is read and checked.
    ///
    /// A file that is damaged, invalid or unreadable is listed with its problem. The call fails
    /// only if the store itself cannot be read.
    pub fn documents(&self) -> Result<Vec<DocumentInfo>> {
        let infos = all(self)?.into_iter().map(|(handle, stat)| DocumentInfo {
            name: handle.given.to_string(),
            bytes: stat.signature.len,
            modified_at: timestamp(stat.signature.modified_ns),
            secret: handle.is_secret(),
            problem: handle.problems().into_iter().next(),
        });
        Ok(infos.collect())
    }
}

/// The problems of every document that the store answers for.
pub(crate) fn verify(store: &Store) -> Result<Vec<Warning>> {
    let documents = all(store)?.into_iter().filter(|(handle, _)| store.answers_for(&handle.given));
    Ok(documents.flat_map(|(handle, _)| handle.problems()).collect())
}

pub(crate) fn all(store: &Store) -> Result<Vec<(Handle, Stat)>> {
    store.before_read()?;
    let contents = store.contents();
    let mut documents = BTreeMap::new();
    let in_store =
        |relative: &str| name_of(&contents, relative).filter(|it| !contents.document(it).secret);
    let is_wanted = |relative: &str| in_store(relative).is_some();
    for (relative, stat) in store.listed_files(is_wanted, is_wanted)? {
        if let Some(name) = in_store(&relative) {
            documents.insert(name.clone(), (Handle::new(store, name, &relative)?, stat));
        }
    }
    // Without a config directory there is no secret to list.
    if let Ok(directory) = store.app().secret_dir() {
        let mut names: Vec<_> = contents.exact_documents().collect();
        for pattern in contents.secret_patterns().iter().filter(|it| it.contains(WILDCARDS)) {
            let fixed = pattern.split(WILDCARDS).next().unwrap_or_default();
            let (folder, rest) = pattern.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
            let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
            find_names(store, directory, folder, depth, &mut names);
        }
        for name in names.into_iter().filter(|name| contents.document(name).secret) {
            if let Ok(stat) = store.disk().stat(&name.under(directory)) {
                documents
                    .insert(name.clone(), (Handle::new(store, name.clone(), name.as_str())?, stat));
            }
        }
    }
    Ok(documents.into_values().collect())
}

/// The name of the document that this file is, if it is one.
fn name_of(contents: &Contents, relative: &str) -> Option<FileName> {
    let is_copy = relative.split('/').any(|part| part == QUARANTINE_DIR);
    FileName::stored(relative)
        .filter(|name| !is_copy && !name.is_own() && contents.is_document(name))
}

fn find_names(store: &Store, top: &Path, folder: &str, depth: usize, into: &mut Vec<FileName>) {
    for (entry, kind) in store.disk().entries(&top.join(folder)).unwrap_or_default() {
        if kind != Kind::Directory {
            into.extend(name_of(&store.contents(), &format!("{folder}{entry}")));
        } else if depth > 0 {
            find_names(store, top, &format!("{folder}{entry}/"), depth - 1, into);
        }
    }
}

impl Handle {
    /// The document's problems. The read bypasses the cache, which a pass over every file
    /// would only flush.
    pub(crate) fn problems(&self) -> Vec<Warning> {
        let look = || {
            let content = self.store.disk().read(&self.path, MAX_DOCUMENT_BYTES as u64)?;
            let Some(content) = content else { return Ok(Vec::new()) };
            let stored = Stored::of_file(self, content.bytes)?;
            stored.text.as_ref().map_err(Clone::clone)?;
            let view = View::new(self, Reading::merged(self, &stored, self.look())?, None)?;
            // A blocked or skipped layer is the guard working as intended, and not a fault.
            let is_fault = |it: &Warning| !["blocked", "skipped"].contains(&it.code);
            let problems = view.problems().into_iter().filter(is_fault);
            Ok(self.strictness_warning(&stored).into_iter().chain(problems).collect())
        };
        look().unwrap_or_else(|error: Error| vec![error.into()])
    }
}
