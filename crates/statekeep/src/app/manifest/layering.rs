//! What a manifest says of a document's layers.

use super::node::{Node, Object};
use super::template::Template;
use crate::error::Result;
use crate::text::json::Pointer;

pub(super) const LAYERING_KEYS: &[&str] = &["layers", "concat"];
pub(super) const DOCUMENT_LAYER_KEYS: &[&str] = &["name", "file", "guarded", "allow"];

/// What an explanation calls the defaults, so no layer can have this name.
pub(crate) const DEFAULTS_LAYER: &str = "defaults";

#[derive(Clone, Debug)]
pub(crate) struct Layering {
    /// Highest first. Exactly one has no file.
    pub layers: Vec<DocumentLayer>,
    /// The arrays at and below these places are joined, where others replace each other.
    pub concat: Vec<Pointer>,
}

#[derive(Clone, Debug)]
pub(crate) struct DocumentLayer {
    pub name: String,
    /// `None` for the store's own document.
    pub file: Option<Template>,
    pub guarded: bool,
    /// What the layer may supply before its folder is trusted.
    pub allow: Vec<Pointer>,
}

impl Layering {
    pub(super) fn read(fields: &Object) -> Result<Option<Layering>> {
        let Some(list) = fields.get("layers") else {
            return fields.get("concat").map_or(Ok(None), |concat| {
                Err(concat.refuse("there are no layers to join", "add \"layers\", or remove it"))
            });
        };
        let mut layers: Vec<DocumentLayer> = Vec::new();
        for node in list.items()? {
            let layer = DocumentLayer::read(&node)?;
            if layer.name == DEFAULTS_LAYER || layers.iter().any(|it| it.name == layer.name) {
                let fault = format!("the name {:?} is taken", layer.name);
                return Err(node.refuse(fault, "give each layer its own name"));
            }
            layers.push(layer);
        }
        if layers.iter().filter(|layer| layer.file.is_none()).count() != 1 {
            return Err(list.refuse(
                "exactly one layer must have no \"file\"",
                "that one is the store's own document, such as {\"name\": \"user\"}",
            ));
        }
        Ok(Some(Layering { layers, concat: fields.list("concat", pointer)? }))
    }
}

impl DocumentLayer {
    fn read(node: &Node) -> Result<DocumentLayer> {
        let fields = node.object(DOCUMENT_LAYER_KEYS)?;
        let layer = DocumentLayer {
            name: (fields.read("name", Node::word)?)
                .ok_or_else(|| node.refuse("the layer has no \"name\"", "add one"))?,
            file: fields.read("file", Template::read)?,
            guarded: fields.flag("guarded")?,
            allow: fields.list("allow", pointer)?,
        };
        if layer.guarded && layer.file.is_none() {
            let hint = "add its \"file\", such as \"{project}/.my-app/settings.json\"";
            return Err(node.refuse("the store's own layer cannot be guarded", hint));
        }
        if fields.get("allow").is_some() && !layer.guarded {
            let fault = "\"allow\" limits only a guarded layer";
            return Err(node.refuse(fault, "add \"guarded\": true, or remove \"allow\""));
        }
        Ok(layer)
    }
}

/// A dotted path is read against the data, which would let a guarded file choose its meaning.
pub(super) fn pointer(node: &Node) -> Result<Pointer> {
    match node.string()? {
        text if text.is_empty() || text.starts_with('/') => node.adopt(Pointer::parse(&text)),
        _ => Err(node.refuse("expected a JSON Pointer", "write one such as \"/ui/theme\"")),
    }
}
