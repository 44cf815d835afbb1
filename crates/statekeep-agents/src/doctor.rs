//! Whether a run could start: droid, each project's repository, and the lists in force.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;
use statekeep::{Check, Host, Level, Result};

use crate::kit::{Committed, Kit};
use crate::manifest::OVERRIDES;
use crate::projects::git::Git;
use crate::raw::text_at;
use crate::rules::{choices, describe};
use crate::scope::{ItemKind, Scope};
use crate::settings::find_program;

impl Kit {
    /// Examines droid, the projects, and the agents and pipelines of each. It changes nothing.
    ///
    /// What cannot be examined becomes a check of level `error`.
    pub fn doctor(&self) -> Vec<Check> {
        let topics = [
            ("droid", self.check_droid()),
            ("projects", self.check_projects()),
            ("agents", self.check_items("agents", ItemKind::Agent)),
            ("pipelines", self.check_items("pipelines", ItemKind::Pipeline)),
            ("overrides", self.check_overrides()),
        ];
        let checks_of = |(id, checks): (_, Result<_>)| {
            checks.unwrap_or_else(|error| vec![Check::from_error(id, error)])
        };
        topics.into_iter().flat_map(checks_of).collect()
    }

    fn check_droid(&self) -> Result<Vec<Check>> {
        let settings: Value = self.settings()?;
        let name = text_at(&settings, "droidPath");
        Ok(vec![match find_program(self.store.app().host(), name) {
            Some(path) => Check::new("droid", Level::Ok, "droid is installed").with_path(path),
            None => Check::new("droid", Level::Warning, format!("there is no program {name:?}"))
                .with_hint("to run pipelines, install droid, or set droidPath in the settings"),
        }])
    }

    fn check_projects(&self) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for project in self.projects.list()? {
            let mut faults = faults_of(self.store.app().host(), &project)?;
            if faults.is_empty() {
                faults.push((Level::Ok, "is ready".to_owned(), ""));
            }
            for (level, fault, hint) in faults {
                let message = format!("the project {:?} {fault}", text_at(&project, "name"));
                let check =
                    Check::new("projects", level, message).with_path(text_at(&project, "path"));
                checks.push(if hint.is_empty() { check } else { check.with_hint(hint) });
            }
        }
        Ok(checks)
    }

    /// Judges each pairing of a list and a roster that some scope has, once.
    fn check_items(&self, id: &'static str, kind: ItemKind) -> Result<Vec<Check>> {
        let (mut checks, mut seen) = (Vec::new(), HashSet::new());
        for scope in &self.scopes(&mut Committed)? {
            if seen.insert((scope.owner(kind), scope.owner(ItemKind::Agent))) {
                let found = invalid_items(id, scope, kind);
                checks.extend(found.unwrap_or_else(|error| vec![Check::from_error(id, error)]));
            }
        }
        if checks.is_empty() {
            checks.push(Check::new(id, Level::Ok, format!("every {} is valid", kind.noun())));
        }
        Ok(checks)
    }

    fn check_overrides(&self) -> Result<Vec<Check>> {
        let projects = self.projects.list()?;
        let is_orphan = |name: &String| projects.iter().all(|project| project["id"] != *name);
        let folder = self.store.dir().join(OVERRIDES);
        // A folder that holds no list is what removing the lists leaves behind.
        let has_list = |name: &String| {
            ["roster.json", "pipelines.json"]
                .iter()
                .any(|file| folder.join(name).join(file).exists())
        };
        let orphans = folders_in(&folder).into_iter().filter(is_orphan).filter(has_list);
        let check_of = |name: String| {
            Check::new("overrides", Level::Warning, format!("no project has the id {name:?}"))
                .with_path(folder.join(name))
                .with_hint("add the project again to use these lists, or delete the folder")
        };
        Ok(orphans.map(check_of).collect())
    }
}

/// A level, words that follow the project's name, and a hint.
type Fault = (Level, String, &'static str);

fn faults_of(host: &Host, project: &Value) -> Result<Vec<Fault>> {
    let folder = Path::new(text_at(project, "path"));
    let git = Git { host, folder };
    let moved = "if the repository has moved, patch the project's path; or else remove the project";
    if !folder.is_absolute() || !folder.is_dir() {
        return Ok(vec![(Level::Error, "has no folder at its path".to_owned(), moved)]);
    }
    if let Some(fault) = git.fault()? {
        return Ok(vec![(Level::Error, fault, moved)]);
    }

    let mut faults = Vec::new();
    let base = text_at(project, "baseRef");
    if !git.has_commit(base)? {
        let hint = "make a first commit on that branch, or patch the project's baseRef";
        faults.push((Level::Error, format!("has no commit at its baseRef {base:?}"), hint));
    }
    let mut warn = |fault: String, hint| faults.push((Level::Warning, fault, hint));
    if project["commands"].as_array().is_none_or(Vec::is_empty) {
        warn("has no commands".to_owned(), "add a command `test`, which some pipelines run");
    }
    match git.is_clean()? {
        Some(true) => {}
        Some(false) => {
            warn("has uncommitted changes".to_owned(), "commit or stash them before a run")
        }
        None => warn("may not be clean: git status fails".to_owned(), "run `git status` there"),
    }
    if folder.join(".gitmodules").exists() {
        warn("has submodules".to_owned(), "they are empty in a new worktree; turn isolation off");
    }
    let worktrees = folders_in(&folder.join(".foundry-worktrees"));
    if !worktrees.is_empty() {
        warn(
            format!("has worktrees left under .foundry-worktrees: {}", choices(worktrees)),
            "once no run needs them, remove them with `git worktree remove`",
        );
    }
    Ok(faults)
}

/// A warning for each item with an error. It stops only the runs that use it.
fn invalid_items(id: &'static str, scope: &Scope, kind: ItemKind) -> Result<Vec<Check>> {
    let (list, judge) = (scope.list(kind)?, scope.judge(&mut Committed, Level::Warning)?);
    let project = scope.project.as_ref().map(|project| text_at(project, "name"));
    let within = project.map(|name| format!(" in the project {name:?}")).unwrap_or_default();
    let mut checks = Vec::new();
    for item in list.list()? {
        let (noun, key) = (kind.noun(), text_at(&item, kind.key_field()));
        if let Some(issue) = judge.issues(kind, &item)?.iter().find(|it| it.level == Level::Error) {
            let message = format!("the {noun} {key:?} is not valid{within}: {}", describe(issue));
            let check = Check::new(id, Level::Warning, message).with_path(list.document().path());
            checks.push(check.with_hint(format!("validate the {noun} to see all its issues")));
        }
    }
    Ok(checks)
}

/// The names of the folders in `folder`, sorted. None if it cannot be read.
fn folders_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> =
        folders.map(|it| it.file_name().to_string_lossy().into()).collect();
    names.sort();
    names
}
