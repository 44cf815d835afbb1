//! Requests of the agents kit.

use statekeep_agents::{Kit, RenderedPhase};

use crate::Json;

requests! {
    on kit: Kit, store, tx;

    /// The settings, over their defaults.
    "settings" Settings {} -> Json { kit.settings() }

    /// Merges objects into the settings, and sets every other value, null included.
    "patch_settings" PatchSettings { patch: Json } -> Json { kit.patch_settings(&patch) }

    /// Renders the prompts of each agent phase. Nothing is run.
    "dry_run" DryRun {
        /// A pipeline's id.
        key: String,
        /// A project's id or path, which picks the scope.
        project: Option<String>,
        /// What `{{request}}` stands for.
        request: String,
    } -> Vec<RenderedPhase> { kit.dry_run(&key, project.as_deref(), &request) }

    /// The pipeline, its agents and the project's commands at one moment, for an engine.
    "resolve" Resolve {
        /// A pipeline's id.
        key: String,
        /// A project's id or path.
        project: String,
    } -> Json { kit.resolve(&key, &project) }
}

pub mod projects {
    use statekeep_agents::Projects;

    use crate::Json;

    requests! {
        on projects: Projects<Json>, store, tx;

        /// The projects.
        "list" List {} -> Vec<Json> { projects.list() }

        /// One project.
        "get" Get { project: String } -> Json { projects.get(&project) }

        /// Adds a repository. Adding one twice gives the same project.
        "add" Add {
            /// The top of a git repository on the store's machine. It is only read.
            path: String,
            name: Option<String>,
        } -> Json { projects.add(path, name.as_deref()) }

        /// Adds a repository with the settings in its `.foundry/project.json`.
        "import" Import {
            /// The top of a git repository on the store's machine. It is only read.
            path: String,
        } -> Json { projects.import(path) }

        /// Replaces the project that has this one's id, or adds it.
        "save" Save { item: Json } -> Json { projects.save(&item) }

        /// Merges objects into a project, and sets every other value.
        "patch" Patch { project: String, patch: Json } -> Json { projects.patch(&project, &patch) }

        /// Forgets a project. Its repository stays as it is.
        "remove" Remove { project: String } -> Json { projects.remove(&project) }
    }
}

/// The roster or the pipelines. A key is an agent's name, or a pipeline's id.
pub mod items {
    use statekeep::Issue;
    use statekeep_agents::Items;

    use crate::Json;
    use crate::replies::Issues;

    requests! {
        on items: Items<Json>, store, tx;

        /// The items of the list in force.
        "list" List {} -> Vec<Json> { items.list() }

        /// One item.
        "get" Get { key: String } -> Json { items.get(&key) }

        /// What is wrong with an item in this scope. Nothing is written.
        "validate" Validate { item: Json } -> Issues<Issue> {
            Ok(Issues { issues: items.validate(&item)? })
        }

        /// Whether the project has a list of its own.
        "has_own_list" HasOwnList {} -> bool { items.has_own_list() }

        /// Replaces the item that has this one's key, or adds it.
        "save" Save { item: Json } -> Json { items.save(&item) }

        /// Removes an item, and gives it back.
        "remove" Remove {
            key: String,
            /// Remove an agent although pipelines use it.
            force: bool,
        } -> Json { if force { items.force_remove(&key) } else { items.remove(&key) } }

        /// Adds a copy whose key ends in `-copy`.
        "duplicate" Duplicate { key: String } -> Json { items.duplicate(&key) }

        /// Puts one built-in back as it is shipped.
        "reset_item" ResetItem { key: String } -> Json { items.reset_item(&key) }

        /// Replaces the list with the built-ins. Its document can undo that.
        "reset" Reset {} -> Vec<Json> { items.reset() }
    }
}
