//! The repositories that pipelines run in.

pub(crate) mod git;
mod repository;

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use statekeep::{Code, Error, Issue, Result, Transaction, pretty_json};

use self::git::real_path;
use crate::kit::{Committed, Kit, Reader};
use crate::model::Project;
use crate::patch::Patch;
use crate::raw::{Raw, convert, text_at};
use crate::rules::{refuse_errors, shapes};
use crate::scope::{ItemKind, Scope};

/// What belongs to one machine's copy of a repository, and so is never imported.
const LOCAL_FIELDS: [&str; 3] = ["id", "path", "addedAt"];

/// The projects, read and written as `T`.
///
/// A `project` argument is an id or a path, and `not_found` if it is neither. A write that turns
/// `ownRoster` or `ownPipelines` on also copies the app's list, unless the project has one.
pub struct Projects<T = Project> {
    kit: Kit,
    item: PhantomData<fn() -> T>,
}

impl Kit {
    /// The projects, as [`Project`] or another type.
    pub fn projects<T>(&self) -> Projects<T> {
        Projects { kit: self.clone(), item: PhantomData }
    }

    pub(crate) fn find_project(&self, reader: &mut impl Reader, project: &str) -> Result<Value> {
        let projects = reader.list(&self.projects)?;
        let by_path = || {
            let path =
                self.store.app().host().absolute(project).ok().filter(|_| !project.is_empty())?;
            at_path(&projects, &real_path(&path))
        };
        projects.iter().find(|it| it["id"] == project).or_else(by_path).cloned().ok_or_else(|| {
            Error::new(Code::NotFound, format!("no project has the id or path {project:?}"))
                .with_hint("list the projects to see their ids, or add this one")
        })
    }
}

/// Foundry stores a path as it was picked, symlinks and all.
fn at_path<'a>(projects: &'a [Value], real: &Path) -> Option<&'a Value> {
    let path_of = |project: &'a Value| Path::new(text_at(project, "path"));
    let leads_there = |it: &&'a Value| path_of(it).is_absolute() && real_path(path_of(it)) == real;
    projects.iter().find(|it| path_of(it) == real).or_else(|| projects.iter().find(leads_there))
}

impl<T> Projects<T> {
    /// Writes the project's object to `.foundry/project.json` in its repository, durably, and
    /// gives that path. Nothing else in the kit writes to a repository.
    pub fn export(&self, project: &str) -> Result<PathBuf> {
        let stored = self.kit.projects::<Raw>().get(project)?;
        let project: Value = convert(&stored)?;
        repository::write_export(
            Path::new(text_at(&project, "path")),
            &(pretty_json(&stored) + "\n"),
        )
    }

    /// Adds `new` unless its repository is a project already, and gives the stored one.
    fn adopt(&self, tx: &mut Transaction, new: &Project) -> Result<Value> {
        let projects = tx.list(&self.kit.projects)?;
        if let Some(known) = at_path(&projects, Path::new(&new.path)) {
            return Ok(known.clone());
        }
        if let Some(moved) = projects.iter().find(|project| project["id"] == new.id) {
            let name = text_at(moved, "name");
            let message = format!("the project {name:?} was at this path, and still has its id");
            return Err(Error::new(Code::Exists, message)
                .with_hint("patch that project's path, or remove it first"));
        }
        convert(&tx.items(&self.kit.projects.typed()).save(new)?)
    }

    fn apply(&self, tx: &mut Transaction, project: &Value, patch: &Patch) -> Result<()> {
        let document = self.kit.projects.document();
        // In the file, items without an id also count.
        let index = tx.get(document)?.iter().take_while(|it| it["id"] != project["id"]).count();
        let place = format!("/{index}");
        patch.apply(tx, document, &place, project)?;
        if tx.get_at::<Value>(document, &format!("{place}/id"))?.as_ref() != project.get("id") {
            let issue = Issue::error("id", "cannot change, since it names the project's own lists");
            refuse_errors("the patch", &[issue])?;
        }
        Ok(())
    }
}

impl<T: DeserializeOwned> Projects<T> {
    /// Every project, in order. One that does not fit `T` is left out, with a warning.
    pub fn list(&self) -> Result<Vec<T>> {
        self.kit.projects.typed().list()
    }

    /// One project.
    pub fn get(&self, project: &str) -> Result<T> {
        let project = self.kit.find_project(&mut Committed, project)?;
        self.as_stored(&mut Committed, &project)
    }

    /// Adds the repository at `path`, and writes nothing in it.
    ///
    /// If it is a project already, also through a symlink, that one is given back unchanged. Fails
    /// with `invalid` unless `path` is the top of a git repository.
    pub fn add(&self, path: impl AsRef<Path>, name: Option<&str>) -> Result<T> {
        let mut new = repository::describe(self.kit.store.app().host(), path.as_ref())?;
        if let Some(name) = name {
            name.clone_into(&mut new.name);
        }
        self.kit.write(|tx| {
            let project = self.adopt(tx, &new)?;
            self.as_stored(tx, &project)
        })
    }

    /// Adds the repository at `path` with the settings that were exported to it, under its own
    /// path and id. If it is a project already, those settings are patched into that one.
    ///
    /// Fails as [`add`](Self::add) does, and with `not_found` if nothing was exported.
    pub fn import(&self, path: impl AsRef<Path>) -> Result<T> {
        let new = repository::describe(self.kit.store.app().host(), path.as_ref())?;
        let blame = |error: Error| error.with_path(repository::export_path(Path::new(&new.path)));
        let exported = repository::read_export(Path::new(&new.path))?;

        let mut whole: Value = convert(&exported)?;
        if let (Some(members), Value::Object(defaults)) = (whole.as_object_mut(), convert(&new)?) {
            members.retain(|key, _| !LOCAL_FIELDS.contains(&key.as_str()));
            defaults.into_iter().for_each(|(key, value)| _ = members.entry(key).or_insert(value));
        }
        refuse_errors("the exported project", &shapes::project(&whole)).map_err(blame)?;

        let mut patch = Patch::new(&exported)?;
        patch.0.0.retain(|(key, _)| !LOCAL_FIELDS.contains(&key.as_str()));
        self.kit.write(|tx| {
            let project = self.adopt(tx, &new)?;
            self.apply(tx, &project, &patch)?;
            self.settle(tx, text_at(&project, "id"), &project)
        })
    }

    /// Merges the objects of `patch` into a project, and sets its other values. The id stays.
    pub fn patch(&self, project: &str, patch: &(impl Serialize + ?Sized)) -> Result<T> {
        let patch = Patch::new(patch)?;
        self.kit.write(|tx| {
            let project = self.kit.find_project(tx, project)?;
            self.apply(tx, &project, &patch)?;
            self.settle(tx, text_at(&project, "id"), &project)
        })
    }

    /// Forgets a project, and gives it back. Its repository and its own lists stay where they are.
    pub fn remove(&self, project: &str) -> Result<T> {
        self.kit.write(|tx| {
            let project = self.kit.find_project(tx, project)?;
            tx.items(&self.kit.projects.typed()).remove(text_at(&project, "id"))
        })
    }

    /// Copies the lists whose flags were turned on since `before`, and gives the project.
    fn settle(&self, tx: &mut Transaction, id: &str, before: &Value) -> Result<T> {
        let project = self.kit.find_project(tx, id)?;
        let scope = Scope { kit: &self.kit, project: Some(project.clone()) };
        for kind in ItemKind::ALL {
            if scope.owner(kind).is_some() && before[kind.flag()] != true {
                tx.items(&scope.list(kind)?).detach()?;
            }
        }
        self.as_stored(tx, &project)
    }

    /// Reads the project again, since a `Value` has lost its order.
    fn as_stored(&self, reader: &mut impl Reader, project: &Value) -> Result<T> {
        let stored = reader.find(&self.kit.projects.typed(), text_at(project, "id"))?;
        stored.map_or_else(|| convert(project), Ok)
    }
}

impl<T: Serialize + DeserializeOwned> Projects<T> {
    /// Replaces the project that has this one's id, or adds it. Its path is not looked at.
    pub fn save(&self, project: &T) -> Result<T> {
        let given: Value = convert(project)?;
        let (id, issues) = (text_at(&given, "id"), shapes::project(&given));
        // The id is about to name files. The store checks all else as it commits.
        if issues.iter().any(|issue| matches!(issue.place.as_str(), "" | "id")) {
            refuse_errors("the project", &issues)?;
        }
        self.kit.write(|tx| {
            let before = tx.find(&self.kit.projects, id)?.unwrap_or_default();
            tx.items(&self.kit.projects.typed()).save(project)?;
            self.settle(tx, id, &before)
        })
    }
}

impl<T> Clone for Projects<T> {
    fn clone(&self) -> Self {
        self.kit.projects()
    }
}

impl<T> fmt::Debug for Projects<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Projects").finish_non_exhaustive()
    }
}
