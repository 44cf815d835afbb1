//! The roster and the pipelines, in the scope of the app or of a project.

use axum::extract::Path;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use statekeep::Result;
use statekeep_agents::{ItemKind, Items};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::run;
use crate::api::{Json, Routes, shapes};
use crate::http::{Params, Payload};
use crate::service::Cx;

pub fn routes() -> Routes {
    Routes::default()
        .merge(agents::routes())
        .merge(pipelines::routes())
        .routes(routes!(scope))
        .routes(routes!(dry_run))
        .routes(routes!(dry_run_draft))
        .routes(routes!(resolve))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Keyed {
    /// An agent's name, or a pipeline's id.
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Scoped {
    /// A project's id or path, which picks the scope.
    project: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct InProject {
    /// A project's id or path.
    project: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Removal {
    /// A project's id or path, which picks the scope.
    project: Option<String>,
    /// Remove an agent although pipelines use it.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rehearsal {
    /// What `{{request}}` stands for.
    request: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DraftRehearsal {
    #[schema(value_type = Value)]
    pipeline: Json,
    /// What `{{request}}` stands for.
    request: String,
}

async fn in_list<R: Serialize>(
    cx: Cx,
    kind: ItemKind,
    project: Option<String>,
    work: impl FnOnce(&Items<Json>) -> Result<R> + Send + 'static,
) -> Response {
    run(cx, move |kit| work(&kit.items(kind, project.as_deref()))).await
}

/// The routes that the two kinds of item share. Each needs its paths spelt out for OpenAPI.
macro_rules! item_routes {
    (
        $module:ident $kind:ident
        $list:tt $item:tt $duplicate:tt $reset_item:tt $reset:tt $validate:tt
    ) => {
        mod $module {
            use super::*;

            const KIND: ItemKind = ItemKind::$kind;

            pub fn routes() -> Routes {
                let mut routes = Routes::default()
                    .routes(routes!(list, save))
                    .routes(routes!(get, remove))
                    .routes(routes!(duplicate))
                    .routes(routes!(reset_item))
                    .routes(routes!(reset))
                    .routes(routes!(validate));
                for operation in crate::api::openapi::operations(&mut routes) {
                    let id = operation.operation_id.take().unwrap_or_default();
                    operation.operation_id = Some(format!("{}_{id}", stringify!($module)));
                }
                routes
            }

            /// The items of the list in force.
            #[utoipa::path(get, path = $list, params(Scoped),
                responses((status = OK, body = Vec<Value>)))]
            async fn list(cx: Cx, Params(scoped): Params<Scoped>) -> Response {
                in_list(cx, KIND, scoped.project, Items::list).await
            }

            /// Replaces the item that has this one's key, or adds it.
            #[utoipa::path(post, path = $list, params(Scoped), request_body = Value,
                responses((status = OK, body = Value)))]
            async fn save(cx: Cx, Params(scoped): Params<Scoped>, body: Payload) -> Response {
                in_list(cx, KIND, scoped.project, move |it| it.save(&body.json()?)).await
            }

            /// One item.
            #[utoipa::path(get, path = $item, params(Keyed, Scoped),
                responses((status = OK, body = Value)))]
            async fn get(cx: Cx, Path(at): Path<Keyed>, Params(of): Params<Scoped>) -> Response {
                in_list(cx, KIND, of.project, move |it| it.get(&at.key)).await
            }

            /// Removes an item, and gives it back.
            #[utoipa::path(delete, path = $item, params(Keyed, Removal),
                responses((status = OK, body = Value)))]
            async fn remove(cx: Cx, Path(at): Path<Keyed>, how: Params<Removal>) -> Response {
                let Removal { project, force } = how.0;
                let remove = if force { Items::force_remove } else { Items::remove };
                in_list(cx, KIND, project, move |it| remove(it, &at.key)).await
            }

            /// Adds a copy whose key ends in `-copy`.
            #[utoipa::path(post, path = $duplicate, params(Keyed, Scoped),
                responses((status = OK, body = Value)))]
            async fn duplicate(cx: Cx, Path(at): Path<Keyed>, of: Params<Scoped>) -> Response {
                in_list(cx, KIND, of.0.project, move |it| it.duplicate(&at.key)).await
            }

            /// Puts one built-in back as it is shipped.
            #[utoipa::path(post, path = $reset_item, params(Keyed, Scoped),
                responses((status = OK, body = Value)))]
            async fn reset_item(cx: Cx, Path(at): Path<Keyed>, of: Params<Scoped>) -> Response {
                in_list(cx, KIND, of.0.project, move |it| it.reset_item(&at.key)).await
            }

            /// Replaces the list with the built-ins. Its document can undo that.
            #[utoipa::path(post, path = $reset, params(Scoped),
                responses((status = OK, body = Vec<Value>)))]
            async fn reset(cx: Cx, Params(scoped): Params<Scoped>) -> Response {
                in_list(cx, KIND, scoped.project, Items::reset).await
            }

            /// What is wrong with an item in this scope. Nothing is written.
            #[utoipa::path(post, path = $validate, params(Scoped), request_body = Value,
                responses((status = OK, body = shapes::Issues)))]
            async fn validate(cx: Cx, Params(scoped): Params<Scoped>, body: Payload) -> Response {
                in_list(cx, KIND, scoped.project, move |it| {
                    Ok(json!({ "issues": it.validate(&body.json()?)? }))
                })
                .await
            }
        }
    };
}

// What concerns a whole list is under the singular, so that an item may be named `reset`.
item_routes! {
    agents Agent
    "/api/agents" "/api/agents/{key}" "/api/agents/{key}/duplicate" "/api/agents/{key}/reset"
    "/api/agent/reset" "/api/agent/validate"
}
item_routes! {
    pipelines Pipeline
    "/api/pipelines" "/api/pipelines/{key}" "/api/pipelines/{key}/duplicate"
    "/api/pipelines/{key}/reset" "/api/pipeline/reset" "/api/pipeline/validate"
}

/// Which lists a project uses, as `{"agents": {"own", "path"}, "pipelines": {…}}`.
#[utoipa::path(get, path = "/api/scope", params(Scoped), responses((status = OK, body = Value)))]
async fn scope(cx: Cx, Params(Scoped { project }): Params<Scoped>) -> Response {
    run(cx, move |kit| {
        let describe = |kind| -> Result<Value> {
            let items = kit.items::<Json>(kind, project.as_deref());
            Ok(json!({ "own": items.has_own_list()?, "path": items.path()?.to_string_lossy() }))
        };
        let (agents, pipelines) = (describe(ItemKind::Agent)?, describe(ItemKind::Pipeline)?);
        Ok(json!({ "agents": agents, "pipelines": pipelines }))
    })
    .await
}

/// Renders the prompts of each agent phase. Nothing is run.
#[utoipa::path(post, path = "/api/pipelines/{key}/dry-run", params(Keyed, Scoped),
    request_body = Rehearsal, responses((status = OK, body = Vec<shapes::RenderedPhase>)))]
async fn dry_run(cx: Cx, Path(at): Path<Keyed>, of: Params<Scoped>, body: Payload) -> Response {
    run(cx, move |kit| {
        kit.dry_run(&at.key, of.0.project.as_deref(), &body.arguments::<Rehearsal>()?.request)
    })
    .await
}

/// The dry run of a pipeline that is not saved.
#[utoipa::path(post, path = "/api/pipeline/dry-run", params(Scoped),
    request_body = DraftRehearsal, responses((status = OK, body = Vec<shapes::RenderedPhase>)))]
async fn dry_run_draft(cx: Cx, Params(scoped): Params<Scoped>, body: Payload) -> Response {
    run(cx, move |kit| {
        let DraftRehearsal { pipeline, request } = body.arguments()?;
        kit.dry_run_draft(&pipeline, scoped.project.as_deref(), &request)
    })
    .await
}

/// The pipeline, its agents and the project's commands at one moment, for an engine.
#[utoipa::path(get, path = "/api/pipelines/{key}/resolve", params(Keyed, InProject),
    responses((status = OK, body = Value)))]
async fn resolve(cx: Cx, Path(at): Path<Keyed>, Params(of): Params<InProject>) -> Response {
    run(cx, move |kit| kit.resolve::<Json>(&at.key, &of.project)).await
}
