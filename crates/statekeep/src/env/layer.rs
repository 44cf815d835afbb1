//! One layer as it was loaded.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;

use super::guard::Block;
use crate::app::Host;
use crate::app::manifest::Globs;
use crate::error::Error;
use crate::text::dotenv::{Aliasing, Entry, Sheet};
use crate::warning::Warning;

#[derive(Clone)]
pub(super) struct Layer {
    pub name: String,
    /// Its place among the layers, 0 being the highest.
    pub rank: usize,
    pub source: LayerSource,
    /// `None` for the process, and for text that came from no file.
    pub path: Option<PathBuf>,
    /// The manifest guards it, or it lies in a directory that an untrusted file chose.
    pub is_foreign: bool,
    /// The folder that the user would have to trust, as long as the guard is up.
    pub guarded_until: Option<PathBuf>,
    pub allow: Option<Globs>,
    pub aliasing: Aliasing,
    /// It is listed only if its file exists.
    pub is_optional: bool,
    pub blocked: HashMap<String, Block>,
}

#[derive(Clone)]
pub(super) enum LayerSource {
    Process,
    Missing,
    File(Box<Sheet>),
}

/// What one layer has for one key.
pub(super) struct Offer<'a> {
    pub layer: &'a Layer,
    pub value: Cow<'a, str>,
    /// `None` for the process.
    pub entry: Option<Entry<'a>>,
    pub block: Option<Block>,
}

impl Layer {
    pub fn new(name: &str, source: LayerSource) -> Layer {
        Layer {
            name: name.to_owned(),
            rank: 0,
            source,
            path: None,
            is_foreign: false,
            guarded_until: None,
            allow: None,
            aliasing: Aliasing::default(),
            is_optional: false,
            blocked: HashMap::new(),
        }
    }

    pub fn sheet(&self) -> Option<&Sheet> {
        if let LayerSource::File(sheet) = &self.source { Some(sheet) } else { None }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry<'_>)> {
        self.sheet().into_iter().flat_map(Sheet::entries)
    }

    pub fn offer<'a>(&'a self, host: &'a Host, key: &str) -> Option<Offer<'a>> {
        let (value, entry) = match &self.source {
            LayerSource::Process => (host.var(key)?.to_string_lossy(), None),
            LayerSource::Missing => return None,
            LayerSource::File(sheet) => {
                sheet.get(key).map(|entry| (entry.value.into(), Some(entry)))?
            }
        };
        Some(Offer { layer: self, value, entry, block: self.blocked.get(key).copied() })
    }

    pub fn place(&self, error: Error) -> Error {
        self.path.iter().fold(error, Error::with_path)
    }

    pub fn sign(&self, warning: Warning) -> Warning {
        Warning { path: self.path.clone(), ..warning }
    }
}

impl Offer<'_> {
    pub fn is_blank(&self) -> bool {
        self.value.trim().is_empty()
    }

    pub fn place(&self, error: Error) -> Error {
        self.layer.place(self.entry.iter().fold(error, |error, entry| error.with_line(entry.line)))
    }
}
