//! Layered settings: one document whose value comes from several files.
//!
//! A handle knows its document's [`Layers`]. A [`Look`] at them costs a `stat` each, and tells
//! whether anything has changed. A [`Stack`] holds the layers' values, and `merge` combines them.
//! `writing` turns a change of the merged value into a change of one layer, and `explain` says
//! which layer a value comes from.

mod explain;
mod guard;
mod merge;
mod stack;
mod writing;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

pub use explain::{LayerFile, LayerValue, Provenance};
pub(super) use merge::changed_leaves;
pub(super) use stack::Stack;
pub(super) use writing::{Intent, LayerEdit};

use self::guard::Guard;
use super::Document;
use super::handle::Handle;
use super::stored::Stored;
use crate::app::manifest::{DocumentLayer, Template, suggest};
use crate::error::{Code, Error, Result};
use crate::text::json::Pointer;
use crate::warning::Warning;

/// The files of one layered document.
struct Layers {
    /// Highest first. A file that two layers name is here once.
    files: Vec<Layer>,
    /// Each declared name, with its place in `files` or the reason why it has none.
    names: Vec<(String, Result<usize>)>,
    concat: Vec<Pointer>,
}

struct Layer {
    name: String,
    /// A handle on this file alone, which has no [`Position`].
    handle: Handle,
    guard: Option<Guard>,
}

/// Where a handle's file stands among the layers.
#[derive(Clone)]
pub(super) struct Position {
    layers: Arc<Layers>,
    index: usize,
    /// Whether the handle reads the merged value, or only its own file.
    is_merged: bool,
}

/// Each layer's file at one moment. The file of the handle that looked is left out.
#[derive(Clone, PartialEq)]
pub(super) struct Look(Vec<Found>);

#[derive(Clone)]
struct Found {
    stored: Result<Arc<Stored>, Warning>,
    is_guarded: bool,
}

impl<T> Document<T> {
    /// The names of the document's layers, highest first. Most documents have none.
    pub fn layers(&self) -> Vec<&str> {
        let names = self.handle.position.iter().flat_map(|position| &position.layers.names);
        names.map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn outside_layers(&self) -> impl Iterator<Item = PathBuf> {
        let layers = self.handle.position.iter().flat_map(|position| &position.layers.files);
        layers.filter(|layer| layer.handle.is_standalone).map(|layer| layer.handle.path.clone())
    }

    /// A handle that reads and writes only the layer `name`.
    ///
    /// It reads all of that file over the defaults, guarded or not, so use it to edit settings and
    /// not to act on them. A layer outside the store is [standalone](crate::App::standalone).
    ///
    /// Fails with `invalid` if the manifest gives the document no such layer.
    pub fn layer(&self, name: &str) -> Result<Document<T>> {
        let handle = &self.handle;
        let Some(Position { layers, .. }) = &handle.position else {
            return Err(handle
                .error(Code::Invalid, "this document has no layers")
                .with_hint("leave the layer out, or declare \"layers\" in the manifest"));
        };
        let Some((_, index)) = layers.names.iter().find(|(it, _)| it == name) else {
            let error = handle.error(Code::Invalid, format!("no layer is named {name:.80?}"));
            return Err(error.with_hint(suggest(name, &self.layers())));
        };
        let position = Position { layers: layers.clone(), index: index.clone()?, is_merged: false };
        let mut layer = layers.files[position.index].handle.with_rules_of(handle);
        layer.position = Some(position);
        Ok(Document::over(layer))
    }
}

impl Handle {
    /// This handle on the store's own document, with the layers that the manifest gives it.
    pub(super) fn with_layers(mut self) -> Handle {
        let Some(layering) = &self.spec().layering else { return self };
        let concat = layering.concat.clone();
        let mut layers = Layers { files: Vec::new(), names: Vec::new(), concat };
        for rule in &layering.layers {
            let layer = match &rule.file {
                Some(template) => self.outside_layer(rule, template),
                None => Ok(Layer { name: rule.name.clone(), handle: self.clone(), guard: None }),
            };
            let index = layer.map(|layer| layers.add(layer));
            layers.names.push((rule.name.clone(), index));
        }
        let index = layers.files.iter().position(|layer| !layer.handle.is_standalone);
        let layers = Arc::new(layers);
        self.position = index.map(|index| Position { layers, index, is_merged: true });
        self
    }

    fn outside_layer(&self, rule: &DocumentLayer, template: &Template) -> Result<Layer> {
        let app = self.store.app();
        // A store can come from anyone, and its copy of the manifest could name any file.
        if app.declared_name().is_none() {
            let message = format!("the {} layer is not used without the app's name", rule.name);
            return Err(self.error(Code::Invalid, message).with_hint("name the app with --app"));
        }
        let (path, untrusted_peek) = app.locate(template)?;
        let guard = Guard::of(app, rule, template, &path, untrusted_peek);
        let handle = Handle::standalone(app, path, self.store.is_writable())?.with_rules_of(self);
        Ok(Layer { name: rule.name.clone(), handle, guard })
    }

    /// This handle, reading only its own file.
    pub(super) fn unmerged(&self) -> Handle {
        let position = self.position.clone().map(|it| Position { is_merged: false, ..it });
        let mut handle = self.clone();
        handle.position = position;
        handle
    }

    /// The other layers now, if this handle reads the merged value.
    pub(super) fn look(&self) -> Option<Look> {
        self.position.as_ref().filter(|position| position.is_merged).map(Position::look)
    }

    /// The files that this handle's value comes from, and the folder of the list of trusted ones.
    pub(super) fn sources(&self) -> Vec<PathBuf> {
        let Some(position) = &self.position else { return vec![self.path.clone()] };
        let files = position.layers.files.iter().map(|layer| layer.handle.path.clone());
        files.chain(self.store.app().config_dir().map(PathBuf::from)).collect()
    }

    /// Refuses a layer's file if the way to it is a stranger's symlink.
    pub(super) fn check_guard(&self) -> Result<()> {
        let layer = self.position.as_ref().map(|position| &position.layers.files[position.index]);
        layer.map_or(Ok(()), Layer::check_links)
    }
}

impl Layers {
    /// Adds a layer, and returns its index. A file that is already listed keeps its index: in the
    /// home directory, the project's file may be the user's.
    fn add(&mut self, layer: Layer) -> usize {
        let Some(index) = self.files.iter().position(|higher| higher.is_same_file(&layer)) else {
            self.files.push(layer);
            return self.files.len() - 1;
        };
        let higher = &mut self.files[index];
        if !layer.handle.is_standalone {
            *higher = layer;
        } else if layer.guard.is_none() {
            higher.guard = None;
        }
        index
    }
}

impl Layer {
    fn is_same_file(&self, other: &Layer) -> bool {
        let real = |layer: &Layer| {
            layer
                .check_links()
                .ok()
                .map(|()| layer.handle.store.app().real_path(&layer.handle.path))
        };
        self.handle.path == other.handle.path
            || real(self).is_some_and(|it| real(other) == Some(it))
    }

    fn check_links(&self) -> Result<()> {
        self.guard
            .as_ref()
            .map_or(Ok(()), |guard| guard.check_links(self.handle.store.app(), &self.handle.path))
    }

    fn is_guarded(&self) -> bool {
        self.guard
            .as_ref()
            .is_some_and(|guard| guard.is_up(self.handle.store.app(), &self.handle.path))
    }

    fn find(&self) -> Found {
        let handle = &self.handle;
        // Most folders have no such file, and then the list of trusted ones need not be read.
        let is_missing = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
        if handle.store.disk().stat(&handle.path).is_err_and(|error| is_missing(error.kind())) {
            return Found::absent(false);
        }
        let stored = match self.check_links() {
            Ok(()) => handle.find().map(|found| found.stored).map_err(Warning::from),
            Err(refusal) => Err(Warning { code: "blocked", ..refusal.into() }),
        };
        Found { stored, is_guarded: self.is_guarded() }
    }
}

impl Position {
    fn look(&self) -> Look {
        let find = |(index, layer): (usize, &Layer)| match index == self.index {
            true => Found::absent(layer.is_guarded()),
            false => layer.find(),
        };
        Look(self.layers.files.iter().enumerate().map(find).collect())
    }

    /// Why some layers have no file to look for.
    fn skipped(&self) -> impl Iterator<Item = Warning> {
        let errors = self.layers.names.iter().filter_map(|(_, index)| index.clone().err());
        errors.map(|error: Error| Warning { code: "skipped", ..error.into() })
    }
}

impl Look {
    /// Whether a file has gone or broken since `earlier`, as one does while an editor saves it.
    pub fn has_lost_since(&self, earlier: &Look) -> bool {
        let is_sound =
            |it: &Found| it.stored.as_ref().is_ok_and(|it| matches!(it.text, Ok(Some(_))));
        self.0.iter().zip(&earlier.0).any(|(now, before)| now != before && !is_sound(now))
    }
}

impl Found {
    fn absent(is_guarded: bool) -> Found {
        Found { stored: Ok(Arc::new(Stored::absent())), is_guarded }
    }
}

impl PartialEq for Found {
    fn eq(&self, other: &Found) -> bool {
        let [mine, theirs] = [self, other].map(|it| it.stored.as_ref().map(|it| it.revision()));
        mine == theirs && self.is_guarded == other.is_guarded
    }
}
