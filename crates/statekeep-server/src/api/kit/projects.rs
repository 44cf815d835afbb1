//! Projects. There is no `export`, since it would write to a path that a request can choose.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::run;
use crate::api::{Json, Routes};
use crate::http::Payload;
use crate::service::Cx;

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_projects, add_project, save_project))
        .routes(routes!(get_project, patch_project, remove_project))
        .routes(routes!(import_project))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    /// The project's id.
    project: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewProject {
    /// The top of a git repository on the server's machine. It is only read.
    path: String,
    name: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Repository {
    /// The top of a git repository on the server's machine. It is only read.
    path: String,
}

/// The projects.
#[utoipa::path(get, path = "/api/projects", responses((status = OK, body = Vec<Value>)))]
async fn list_projects(cx: Cx) -> Response {
    run(cx, |kit| kit.projects::<Json>().list()).await
}

/// Adds a repository. Adding one twice gives the same project.
#[utoipa::path(post, path = "/api/projects", request_body = NewProject,
    responses((status = OK, body = Value)))]
async fn add_project(cx: Cx, body: Payload) -> Response {
    run(cx, move |kit| {
        let NewProject { path, name } = body.arguments()?;
        kit.projects::<Json>().add(path, name.as_deref())
    })
    .await
}

/// Replaces the project that has this one's id, or adds it.
#[utoipa::path(put, path = "/api/projects", request_body = Value,
    responses((status = OK, body = Value)))]
async fn save_project(cx: Cx, body: Payload) -> Response {
    run(cx, move |kit| kit.projects::<Json>().save(&body.json()?)).await
}

/// Adds a repository with the settings in its `.foundry/project.json`.
#[utoipa::path(post, path = "/api/project/import", request_body = Repository,
    responses((status = OK, body = Value)))]
async fn import_project(cx: Cx, body: Payload) -> Response {
    run(cx, move |kit| kit.projects::<Json>().import(body.arguments::<Repository>()?.path)).await
}

/// One project.
#[utoipa::path(get, path = "/api/projects/{project}", params(Named),
    responses((status = OK, body = Value)))]
async fn get_project(cx: Cx, Path(Named { project }): Path<Named>) -> Response {
    run(cx, move |kit| kit.projects::<Json>().get(&project)).await
}

/// Merges objects into a project, and sets every other value.
#[utoipa::path(patch, path = "/api/projects/{project}", params(Named), request_body = Value,
    responses((status = OK, body = Value)))]
async fn patch_project(cx: Cx, Path(Named { project }): Path<Named>, body: Payload) -> Response {
    run(cx, move |kit| kit.projects::<Json>().patch(&project, &body.json()?)).await
}

/// Forgets a project. Its repository stays as it is.
#[utoipa::path(delete, path = "/api/projects/{project}", params(Named),
    responses((status = OK, body = Value)))]
async fn remove_project(cx: Cx, Path(Named { project }): Path<Named>) -> Response {
    run(cx, move |kit| kit.projects::<Json>().remove(&project)).await
}
