//! An item of `projects.json`.

use serde::{Deserialize, Serialize};

use super::Other;

/// A git repository, and how pipelines run in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Project {
    /// Made from the path when the project is added, and never changed.
    pub id: String,
    /// The name that people see.
    pub name: String,
    /// The repository's top folder.
    pub path: String,
    /// What a run starts from and merges into.
    pub base_ref: String,
    /// Whether a run gets a worktree of its own.
    pub isolation: bool,
    /// What happens to an accepted run.
    pub merge_policy: MergePolicy,
    /// What a code phase can name with `ref`.
    pub commands: Vec<Command>,
    /// Patterns that no agent may write to.
    pub protected_paths: Vec<String>,
    /// What an agent may run without asking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_commands: Option<Vec<String>>,
    /// Whether the project's own roster replaces the app's.
    pub own_roster: bool,
    /// Whether the project's own pipelines replace the app's.
    pub own_pipelines: bool,
    /// Such as `2026-01-31T09:30:00.000Z`.
    pub added_at: String,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

/// One of a project's commands, such as its test suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// Unique in the project.
    pub name: String,
    /// The program and its arguments, which no shell sees.
    pub argv: Vec<String>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

impl Command {
    /// The command `name`, which runs `argv`.
    pub fn new(name: &str, argv: &[&str]) -> Command {
        let argv = argv.iter().map(|&word| word.to_owned()).collect();
        Command { name: name.to_owned(), argv, other: Other::new() }
    }
}

words! {
    /// Whether an accepted run is merged.
    MergePolicy { Auto "auto" #[default] Ask "ask" Never "never" }
}
