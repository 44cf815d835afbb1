//! A roster or a list of pipelines, in the scope of the app or of a project.

use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use statekeep::{Code, Error, Issue, Level, Result, Transaction, Warning};

use crate::kit::{Committed, Kit, Reader};
use crate::model::{Agent, Pipeline};
use crate::raw::{convert, text_at};
use crate::rules::{describe, refuse_errors};
use crate::scope::{ItemKind, Scope};

/// The agents or the pipelines that a project uses, or the app's, read and written as `T`.
///
/// Each call decides the scope anew: the project's own list if its flag is on, and otherwise the
/// app's. An unknown project or key is `not_found`.
pub struct Items<T> {
    kit: Kit,
    kind: ItemKind,
    project: Option<String>,
    item: PhantomData<fn() -> T>,
}

impl Kit {
    /// The roster of the project with this id or path, or of the app.
    pub fn agents(&self, project: Option<&str>) -> Items<Agent> {
        self.items(ItemKind::Agent, project)
    }

    /// The pipelines of the project with this id or path, or of the app.
    pub fn pipelines(&self, project: Option<&str>) -> Items<Pipeline> {
        self.items(ItemKind::Pipeline, project)
    }

    /// Either of them, as any type.
    pub fn items<T>(&self, kind: ItemKind, project: Option<&str>) -> Items<T> {
        Items { kit: self.clone(), kind, project: project.map(str::to_owned), item: PhantomData }
    }
}

impl<T> Items<T> {
    /// Whether the list in force belongs to the project, and not to the app.
    pub fn has_own_list(&self) -> Result<bool> {
        Ok(self.scope(&mut Committed)?.owner(self.kind).is_some())
    }

    /// The file of the list in force.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.scope(&mut Committed)?.list(self.kind)?.document().path().to_owned())
    }

    fn scope(&self, reader: &mut impl Reader) -> Result<Scope<'_>> {
        self.kit.scope(reader, self.project.as_deref())
    }

    /// Runs `change` in a transaction, and reports what it noted once that has committed.
    fn write<R>(
        &self,
        change: impl FnOnce(&mut Transaction, &Scope, &mut Vec<Warning>) -> Result<R>,
    ) -> Result<R> {
        let mut notes = Vec::new();
        let (result, list) = self.kit.write(|tx| {
            let scope = self.scope(tx)?;
            let result = change(tx, &scope, &mut notes)?;
            Ok((result, scope.list(self.kind)?))
        })?;
        notes.retain(|_| !self.kit.guard.is_rehearsal);
        notes.into_iter().for_each(|it| self.kit.store.warn(it.with_path(list.document().path())));
        Ok(result)
    }

    /// Keeps a removal that was meant for one project from reaching every project.
    fn require_own_list(&self, scope: &Scope) -> Result<()> {
        let Some(project) = scope.project.as_ref().filter(|_| scope.owner(self.kind).is_none())
        else {
            return Ok(());
        };
        let (name, noun, flag) = (text_at(project, "name"), self.kind.noun(), self.kind.flag());
        Err(Error::new(Code::Conflict, format!("the project {name:?} uses the app's {noun}s"))
            .with_hint(format!("turn on its {flag} first, or name no project to change the app's")))
    }

    fn require(&self, reader: &mut impl Reader, scope: &Scope, key: &str) -> Result<Value> {
        match reader.find(&scope.list(self.kind)?, key)? {
            Some(item) => Ok(item),
            None => Err(scope.not_found(reader, self.kind, key)?),
        }
    }
}

impl<T: DeserializeOwned> Items<T> {
    /// The items, in order. One that does not fit `T` is left out, with a warning.
    pub fn list(&self) -> Result<Vec<T>> {
        self.scope(&mut Committed)?.list(self.kind)?.typed().list()
    }

    /// The item with this key.
    pub fn get(&self, key: &str) -> Result<T> {
        let scope = self.scope(&mut Committed)?;
        match scope.list(self.kind)?.typed().get(key)? {
            Some(item) => Ok(item),
            None => Err(scope.not_found(&mut Committed, self.kind, key)?),
        }
    }

    /// Removes an item, and gives it back. A built-in returns to the app's list as it is shipped.
    ///
    /// Fails with `conflict` for an agent that a pipeline uses, and in a project that has no list
    /// of its own.
    pub fn remove(&self, key: &str) -> Result<T> {
        self.remove_item(key, false)
    }

    /// As [`remove`](Self::remove), with only a warning if pipelines use the agent.
    pub fn force_remove(&self, key: &str) -> Result<T> {
        self.remove_item(key, true)
    }

    fn remove_item(&self, key: &str, is_forced: bool) -> Result<T> {
        self.write(|tx, scope, notes| {
            self.require_own_list(scope)?;
            self.require(tx, scope, key)?;
            let list = scope.list(self.kind)?;
            let in_use = self.in_use(tx, scope, key)?;
            if let Some(error) = in_use.clone().filter(|_| !is_forced) {
                return Err(error.with_path(list.document().path()));
            }
            let removed = tx.items(&list.typed()).remove(key)?;
            if tx.find(&list, key)?.is_some() {
                let message = format!("{key:?} is a built-in, so it returns as it is shipped");
                notes.push(
                    Warning::new("builtin", message)
                        .with_hint("a project with a list of its own can do without a built-in"),
                );
            } else {
                notes.extend(in_use.map(left_dangling));
            }
            Ok(removed)
        })
    }

    /// The conflict of removing the item `key`, if it is an agent that pipelines need.
    ///
    /// The app's roster also serves projects that have only pipelines of their own.
    fn in_use(&self, tx: &mut Transaction, scope: &Scope, key: &str) -> Result<Option<Error>> {
        if self.kind != ItemKind::Agent {
            return Ok(None);
        }
        let (mut users, mut lists_seen) = (Vec::new(), Vec::new());
        let scopes = self.kit.scopes(tx)?;
        for other in scopes.iter().filter(|it| it.owner(self.kind) == scope.owner(self.kind)) {
            let owner = other.owner(ItemKind::Pipeline);
            if lists_seen.contains(&owner) {
                continue;
            }
            lists_seen.push(owner);
            // A project whose id is unusable has no list that could be run.
            let Ok(list) = other.list(ItemKind::Pipeline) else { continue };
            let project = other.project.as_ref().filter(|_| owner.is_some());
            let whose =
                project.map(|it| format!(" (of {})", text_at(it, "name"))).unwrap_or_default();
            for pipeline in tx.list(&list)? {
                let mut phases = pipeline["phases"].as_array().into_iter().flatten();
                if phases.any(|phase| phase["kind"] == "agent" && phase["agent"] == key) {
                    users.push(format!("{}{whose}", text_at(&pipeline, "id")));
                }
            }
        }
        Ok((!users.is_empty()).then(|| {
            Error::new(Code::Conflict, format!("the agent {key:?} is used by {}", users.join(", ")))
                .with_hint("change those pipelines first, or force the removal")
        }))
    }

    /// Adds a copy whose key ends in `-copy`. A pipeline's name gains ` (copy)`.
    pub fn duplicate(&self, key: &str) -> Result<T> {
        self.write(|tx, scope, _| {
            self.require(tx, scope, key)?;
            let list = scope.list(self.kind)?;
            let copy = tx.items(&list).duplicate_with(key, |copy| {
                if self.kind == ItemKind::Pipeline {
                    copy["name"] = format!("{} (copy)", text_at(copy, "name")).into();
                }
            })?;
            let stored = tx.find(&list.typed(), text_at(&copy, self.kind.key_field()))?;
            stored.map_or_else(|| convert(&copy), Ok)
        })
    }

    /// Puts one built-in back as it is shipped. Fails as [`reset`](Self::reset) does.
    pub fn reset_item(&self, key: &str) -> Result<T> {
        self.write(|tx, scope, _| {
            self.require_own_list(scope)?;
            tx.items(&scope.list(self.kind)?.typed()).reset_item(key)
        })
    }

    /// Replaces the list with the built-ins, and warns of pipelines that lose an agent.
    ///
    /// Its document can undo it. Fails with `conflict` in a project that has no list of its own,
    /// and where the newer Foundry owns the built-ins.
    pub fn reset(&self) -> Result<Vec<T>> {
        self.write(|tx, scope, notes| {
            self.require_own_list(scope)?;
            let list = scope.list(self.kind)?;
            let before = tx.list(&list)?;
            let items = tx.items(&list.typed()).reset()?;
            for key in before.iter().map(|item| text_at(item, self.kind.key_field())) {
                if tx.find(&list, key)?.is_none() {
                    notes.extend(self.in_use(tx, scope, key)?.map(left_dangling));
                }
            }
            Ok(items)
        })
    }
}

impl<T: Serialize + DeserializeOwned> Items<T> {
    /// What is wrong with `item` in this scope. Only an issue of level `error` would block a save.
    pub fn validate(&self, item: &T) -> Result<Vec<Issue>> {
        let item = convert(item)?;
        let scope = self.scope(&mut Committed)?;
        let key = text_at(&item, self.kind.key_field());
        // The stored item itself is judged in full.
        let stored = scope.list(self.kind)?.get(key)?.filter(|stored| *stored != item);
        let judge = scope.judge(&mut Committed, Level::Warning)?;
        judge.issues_after(self.kind, &item, &stored.unwrap_or_default())
    }

    /// Replaces the item that has this one's key, or adds it. Gives it as it is stored.
    ///
    /// It is validated in the transaction that commits it, so its agents cannot vanish in between.
    /// An error is `invalid`, with all the issues. Warnings go to the app's handler.
    pub fn save(&self, item: &T) -> Result<T> {
        let given: Value = convert(item)?;
        let (key, noun) = (text_at(&given, self.kind.key_field()), self.kind.noun());
        self.write(|tx, scope, notes| {
            let (list, judge) = (scope.list(self.kind)?, scope.judge(tx, Level::Warning)?);
            let before = tx.find(&list, key)?.unwrap_or_default();
            // What counts is the item as stored, with the keys that `T` does not know.
            let saved = tx.items(&list.typed()).save(item);
            let stored = if saved.is_ok() { tx.find(&list, key)? } else { None };
            let issues =
                judge.issues_after(self.kind, stored.as_ref().unwrap_or(&given), &before)?;
            refuse_errors(&format!("the {noun}"), &issues)?;
            notes.extend(issues.iter().map(|issue| {
                Warning::new(Code::Invalid.as_str(), format!("{noun} {key:?}, {}", describe(issue)))
            }));
            saved
        })
    }
}

fn left_dangling(in_use: Error) -> Warning {
    Warning::from(in_use).with_hint("it is gone, so they cannot run until they name another")
}

impl<T> Clone for Items<T> {
    fn clone(&self) -> Self {
        self.kit.items(self.kind, self.project.as_deref())
    }
}

impl<T> fmt::Debug for Items<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Items").field(&self.kind).field(&self.project).finish()
    }
}
