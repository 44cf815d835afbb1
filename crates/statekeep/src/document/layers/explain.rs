//! Why a document has the value that it has.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::value::RawValue;

use super::merge::{is_object, shape_of};
use super::stack::{Loaded, Stack};
use crate::app::manifest::DEFAULTS_LAYER;
use crate::document::Document;
use crate::env::CandidateStatus;
use crate::error::Result;
use crate::text::json::{self, Data, KeyPath, Pointer};

/// What the one file of a document without layers is called.
const ONLY_LAYER: &str = "file";

/// Every value that a document could have at one place, and every file that was consulted.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Provenance {
    /// The place that the path means, as a JSON Pointer.
    pub pointer: String,
    /// Highest layer first. Several are `used` where objects merge or arrays are joined.
    pub candidates: Vec<LayerValue>,
    /// Highest first, missing ones too.
    pub files: Vec<LayerFile>,
}

/// The value that one layer of a document has at some place.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LayerValue {
    /// The layer's name, `defaults`, or `file` for a document without layers.
    pub layer: String,
    /// Whether readers get this value, and if not, why.
    pub status: CandidateStatus,
    /// The value, as JSON.
    #[cfg_attr(feature = "schemars", schemars(with = "serde_json::Value"))]
    pub value: Box<RawValue>,
    /// The layer's file, unless this is a default.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "crate::warning::lossy")]
    #[cfg_attr(feature = "schemars", schemars(with = "Option<String>"))]
    pub path: Option<PathBuf>,
    /// The line on which the value starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

/// The file of one layer of a document.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LayerFile {
    /// The layer's name.
    pub layer: String,
    /// Where the file is, or would be.
    #[serde(serialize_with = "crate::app::lossy")]
    pub path: PathBuf,
    /// Whether there is a file, damaged or not.
    pub exists: bool,
    /// Whether it is there, guarded, and not yet trusted.
    pub guarded: bool,
}

impl<T> Document<T> {
    /// Lists what each layer and the defaults have at `path`, from the same data that a read gets.
    ///
    /// Fails as [`view`](Self::view) does, and with `invalid` for a malformed path.
    pub fn explain(&self, path: &str) -> Result<Provenance> {
        let (handle, path, view) = (&self.handle, KeyPath::parse(path)?, self.view()?);
        let (text, defaults) = (view.reading().text.as_ref(), handle.defaults());
        let stack = view.reading().stack.clone().unwrap_or_else(|| {
            let name = handle.position.as_ref().map(|it| it.layers.files[it.index].name.as_str());
            Stack::alone(name.unwrap_or(ONLY_LAYER), handle.path.clone(), text).into()
        });
        // A dotted path must also find a key that only a blocked value has.
        let withheld = stack.layers.iter().filter_map(|layer| layer.withheld.as_deref());
        let keys = withheld.fold(defaults.unwrap_or("{}").to_owned(), |keys, withheld| {
            json::overlay(&shape_of(withheld), &keys)
        });
        let pointer = path.pointer_in(Data { text, defaults: Some(&keys) });

        let mut candidates = stack.candidates(&pointer)?;
        if let Some(default) = defaults.and_then(|defaults| json::find(defaults, &pointer)) {
            let shows = match text.map(|text| (text.get(&pointer), text)) {
                None => true,
                Some((Some(stored), _)) => is_object(&stored) && is_object(default),
                Some((None, _)) => view.reading().get(defaults, &pointer).is_some(),
            };
            candidates.push(LayerValue {
                layer: DEFAULTS_LAYER.to_owned(),
                status: if shows { CandidateStatus::Used } else { CandidateStatus::Shadowed },
                value: json::from_slice(default.as_bytes())?,
                path: None,
                line: None,
            });
        }
        let files = stack.layers.iter().map(|layer| LayerFile {
            layer: layer.name.clone(),
            path: layer.path.clone(),
            exists: layer.exists,
            guarded: layer.guard.is_some(),
        });
        Ok(Provenance { pointer: pointer.to_string(), candidates, files: files.collect() })
    }
}

impl Stack {
    fn candidates(&self, pointer: &Pointer) -> Result<Vec<LayerValue>> {
        let (sources, (reached, _)) = (self.sources(pointer), self.descend(pointer));
        // An index into a joined list means one item of one layer.
        let is_joined_item = reached != *pointer && self.merger().joins(&reached);
        let mut candidates = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let supplied = match sources.iter().find(|(source, _)| *source == index) {
                Some((_, place)) => (CandidateStatus::Used, &layer.supplied, place),
                None if is_joined_item => continue,
                None => (CandidateStatus::Shadowed, &layer.supplied, pointer),
            };
            for (status, json, place) in
                [supplied, (CandidateStatus::Blocked, &layer.withheld, pointer)]
            {
                let json = json.as_deref().and_then(|json| json::find(json, place));
                candidates
                    .extend(json.map(|json| layer.candidate(status, json, place)).transpose()?);
            }
        }
        Ok(candidates)
    }
}

impl Loaded {
    fn candidate(&self, status: CandidateStatus, json: &str, at: &Pointer) -> Result<LayerValue> {
        Ok(LayerValue {
            layer: self.name.clone(),
            status,
            value: json::from_slice(json.as_bytes())?,
            path: Some(self.path.clone()),
            line: self.line_of(at),
        })
    }
}

/// Shows no value, as the document may be secret.
impl fmt::Debug for LayerValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("LayerValue").field("layer", &self.layer).field("status", &self.status))
            .finish_non_exhaustive()
    }
}
