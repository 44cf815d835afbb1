//! The kit's handle on a store.

use serde::de::DeserializeOwned;
use serde_json::Value;
use statekeep::{Code, Collection, Document, Error, Result, Store, Transaction};

use crate::envelope::{self, Envelope};
use crate::guard::Guard;
use crate::manifest::KIT;
use crate::model::{EnvelopeDefinition, Field};

/// The settings, projects, agents and pipelines of one store. It is cheap to clone.
///
/// Each write is one transaction, durable when it returns, and can fail as any write to the store
/// can. A value that breaks a rule is `invalid`, with an issue for each place.
#[derive(Clone, Debug)]
pub struct Kit {
    pub(crate) store: Store,
    pub(crate) settings: Document<Value>,
    pub(crate) projects: Collection<Value>,
    pub(crate) roster: Collection<Value>,
    pub(crate) pipelines: Collection<Value>,
    envelopes: Collection<EnvelopeDefinition>,
    pub(crate) guard: Guard,
}

impl Kit {
    /// The kit of `store`, whose app must list it and have been through [`attach`](crate::attach).
    ///
    /// Fails with `invalid` otherwise.
    pub fn new(store: &Store) -> Result<Kit> {
        if !Kit::is_in(store) {
            return Err(Error::new(Code::Invalid, "this app does not use the agents kit")
                .with_path(store.dir())
                .with_hint(r#"use the app `foundry`, or add "kits": ["agents"] to the manifest"#));
        }
        let unattached = |_| {
            Error::new(Code::Invalid, "the store was opened without the agents kit's files")
                .with_hint("pass the app through `statekeep_agents::attach` before opening it")
        };
        Ok(Kit {
            store: store.clone(),
            settings: store.document("settings")?,
            projects: store.collection("projects").map_err(unattached)?,
            roster: store.collection("roster").map_err(unattached)?,
            pipelines: store.collection("pipelines").map_err(unattached)?,
            envelopes: store.collection("envelopes").map_err(unattached)?,
            guard: Guard::default(),
        })
    }

    /// Whether the manifest of `store` lists the kit.
    pub fn is_in(store: &Store) -> bool {
        store.has_kit(KIT)
    }

    /// The store that holds the files.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The kinds of envelope: the built-in ones, then those in `envelopes.json`.
    pub fn envelope_kinds(&self) -> Result<Vec<String>> {
        Ok(envelope::kinds(&self.envelopes.list()?))
    }

    /// The envelope of `kind`, with an agent's `custom_fields`. An unknown kind is `not_found`.
    pub fn envelope(&self, kind: &str, custom_fields: &[Field]) -> Result<Envelope> {
        Envelope::new(kind, custom_fields, &self.envelopes.list()?)
    }

    pub(crate) fn definitions(&self, reader: &mut impl Reader) -> Result<Vec<EnvelopeDefinition>> {
        reader.list(&self.envelopes)
    }
}

/// Lets one function read in a transaction, where it sees that one's changes, and outside any.
pub(crate) trait Reader {
    fn list<T: DeserializeOwned>(&mut self, collection: &Collection<T>) -> Result<Vec<T>>;

    fn find<T: DeserializeOwned>(&mut self, list: &Collection<T>, key: &str) -> Result<Option<T>>;
}

/// Reads what is committed.
pub(crate) struct Committed;

impl Reader for Committed {
    fn list<T: DeserializeOwned>(&mut self, collection: &Collection<T>) -> Result<Vec<T>> {
        collection.list()
    }

    fn find<T: DeserializeOwned>(&mut self, list: &Collection<T>, key: &str) -> Result<Option<T>> {
        list.get(key)
    }
}

impl Reader for Transaction<'_> {
    fn list<T: DeserializeOwned>(&mut self, collection: &Collection<T>) -> Result<Vec<T>> {
        self.items(collection).list()
    }

    fn find<T: DeserializeOwned>(&mut self, list: &Collection<T>, key: &str) -> Result<Option<T>> {
        self.items(list).get(key)
    }
}
