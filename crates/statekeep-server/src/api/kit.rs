//! The agents kit. Projects have no `export`, since it would write to a path that a request chose.

use serde_json::{Value, json};
use statekeep::Result;
use statekeep_agents::{GATES, ItemKind, Kit};
use statekeep_protocol::requests::kit::{
    DryRun, PatchSettings, Resolve, Settings, items, projects,
};
use statekeep_protocol::{Json, arguments};

use crate::route::{Call, InProject, Route};

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::tagged::<Settings>("GET /api/settings", "settings"),
        Route::guarded::<PatchSettings>("PATCH /api/settings", "patch_settings", |_| String::new()),
        Route::new(
            "GET /api/choices",
            "choices",
            r#"The names that a phase can choose from, as `{"envelopes", "gates"}`."#,
            |_, kit: Kit, ()| Ok(json!({"envelopes": kit.envelope_kinds()?, "gates": GATES})),
        ),
        Route::of::<projects::List>("GET /api/projects", "list_projects"),
        Route::of::<projects::Add>("POST /api/projects", "add_project").members(&["path", "name"]),
        Route::guarded::<projects::Save>("PUT /api/projects", "save_project", |it| {
            key_of(&it.item, "id")
        }),
        Route::tagged::<projects::Get>("GET /api/projects/{project}", "get_project"),
        Route::guarded::<projects::Patch>("PATCH /api/projects/{project}", "patch_project", |it| {
            it.project.clone()
        }),
        Route::guarded::<projects::Remove>(
            "DELETE /api/projects/{project}",
            "remove_project",
            |it| it.project.clone(),
        ),
        Route::guarded::<projects::Import>("POST /api/project/import", "import_project", |it| {
            it.path.clone()
        })
        .members(&["path"]),
        Route::new(
            "GET /api/scope",
            "scope",
            r#"Which lists a project uses, as `{"agents": {"own", "path"}, "pipelines": {…}}`."#,
            scope,
        ),
        Route::of::<Resolve>("GET /api/pipelines/{key}/resolve", "resolve"),
        Route::of::<DryRun>("POST /api/pipelines/{key}/dry-run", "dry_run").members(&["request"]),
        Route::new(
            "POST /api/pipeline/dry-run",
            "dry_run_draft",
            "The dry run of a pipeline that is not saved.",
            |_, kit: Kit, Draft { scope, pipeline, request }| {
                kit.dry_run_draft(&pipeline, scope.project.as_deref(), &request)
            },
        )
        .members(&["pipeline", "request"]),
    ];
    routes.extend(["agent", "pipeline"].into_iter().flat_map(list_routes));
    routes
}

arguments! {
    struct Draft {
        scope: InProject,
        pipeline: Json,
        /// What `{{request}}` stands for.
        request: String,
    }
}

/// What concerns a whole list is under the singular, so that an item may be named `reset`.
fn list_routes(noun: &str) -> [Route; 8] {
    let at = |method, rest| format!("{method} /api/{noun}{rest}");
    let id = |verb| format!("{noun}s_{verb}");
    let saved_key: fn(&items::Save) -> String = match noun {
        "agent" => |it| key_of(&it.item, "name"),
        _ => |it| key_of(&it.item, "id"),
    };
    [
        Route::of::<items::List>(&at("GET", "s"), &id("list")),
        Route::guarded(&at("POST", "s"), &id("save"), saved_key),
        Route::tagged::<items::Get>(&at("GET", "s/{key}"), &id("get")),
        Route::guarded::<items::Remove>(&at("DELETE", "s/{key}"), &id("remove"), |it| {
            it.key.clone()
        }),
        Route::guarded::<items::Duplicate>(
            &at("POST", "s/{key}/duplicate"),
            &id("duplicate"),
            |it| it.key.clone(),
        ),
        Route::guarded::<items::ResetItem>(&at("POST", "s/{key}/reset"), &id("reset_item"), |it| {
            it.key.clone()
        }),
        Route::guarded::<items::Reset>(&at("POST", "/reset"), &id("reset"), |_| String::new()),
        Route::of::<items::Validate>(&at("POST", "/validate"), &id("validate")),
    ]
}

/// An item without a key is refused by its save, with the reason.
fn key_of(item: &Json, field: &str) -> String {
    let item: Value = statekeep::from_json(item).unwrap_or_default();
    item[field].as_str().unwrap_or_default().to_owned()
}

fn scope(_: &Call, kit: Kit, InProject { project }: InProject) -> Result<Value> {
    let describe = |kind| -> Result<Value> {
        let items = kit.items::<Json>(kind, project.as_deref());
        Ok(json!({"own": items.has_own_list()?, "path": items.path()?.to_string_lossy()}))
    };
    Ok(json!({"agents": describe(ItemKind::Agent)?, "pipelines": describe(ItemKind::Pipeline)?}))
}
