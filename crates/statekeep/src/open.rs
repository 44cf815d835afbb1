//! From an app to its store.

use crate::app::App;
use crate::collection;
use crate::error::Result;
use crate::store::{Access, State, Store};
use crate::warning::Warning;

impl App {
    /// Opens the app's store, creating it or adopting the files that are there.
    ///
    /// This finishes whatever a crash left undone, and seeds the built-ins of collections. It
    /// succeeds in every [`State`], since secret documents and the audit log stay
    /// usable.
    ///
    /// # Errors
    ///
    /// `identity_mismatch` if the directory has another id than the app asserts, or none, or is
    /// another app's; `too_new` if a newer release wrote it; `damaged` if its identity cannot be
    /// read. These leave the directory untouched.
    pub fn open(&self) -> Result<Store> {
        make_ready(Store::attach(self, Access::Open)?)
    }

    /// As [`App::open`], and gives a new store `id`, else the asserted id, else a random one.
    ///
    /// With a new `id`, this also starts a store where one was purged.
    ///
    /// # Errors
    ///
    /// As [`App::open`]; also `identity_mismatch` if the store has another id, and `purged`.
    pub fn init(&self, id: Option<&str>) -> Result<Store> {
        let store = Store::attach(self, Access::Init(id))?;
        if store.state()? != Some(State::Purged) {
            return make_ready(store);
        }
        store.start_anew(id)?;
        make_ready(Store::attach(self, Access::Init(id))?)
    }

    /// Opens the store to read it. The directory may be read-only, foreign or missing.
    ///
    /// This creates and changes nothing, except that in a writable store it finishes an
    /// interrupted commit, refreshes indexes, and commits the [clock](Store::clock) that it shows.
    /// It fails as [`App::open`] does.
    pub fn inspect(&self) -> Result<Store> {
        let store = Store::attach(self, Access::Inspect)?;
        if let Err(error) = store.finish_purge() {
            store.warn(
                Warning::new("needs_recovery", format!("a purge is unfinished: {error}"))
                    .with_path(store.dir())
                    .with_hint("open the store once with the right to write it"),
            );
        }
        Ok(store)
    }
}

fn make_ready(store: Store) -> Result<Store> {
    store.finish_purge()?;
    store.register_app()?;
    if store.state()? == Some(State::Active) {
        collection::seed(&store);
    }
    Ok(store)
}
