//! A route: the one value from which a request is both served and described.

mod call;
mod kit;
pub mod openapi;
mod subject;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request as HttpRequest, State};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use statekeep::{Result, Written};
use statekeep_protocol::{Argument, Arguments, Parameter, Request};

pub use call::Call;
pub use subject::{InProject, Subject};

use crate::http::{Answer, Versioned, json};
use crate::service::{Service, blocking};

/// A media type, and the schema of a body of that type.
type Content = (&'static str, fn(&mut SchemaGenerator) -> Schema);

pub const JSON: &str = "application/json";

/// Which part of a request holds an argument.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Path,
    Query,
    Header(&'static str),
    Body,
    /// A member of the JSON object in the body.
    Member,
}

pub struct Route {
    method: Method,
    path: String,
    id: String,
    about: &'static str,
    parameters: Vec<(Parameter, Place)>,
    takes: Vec<Content>,
    gives: Content,
    takes_members: bool,
    refuses_any_query: bool,
    has_etag: bool,
    /// Served with no token, and with no wait for a thread.
    is_health_check: bool,
    /// Shaped for the console, and so no part of what later releases must keep.
    is_internal: bool,
    check: fn(&Call) -> Result<()>,
    /// For `If-Match: *` and `If-None-Match: *` on a write to something that has no revision.
    exists: fn(&Call) -> bool,
    handler: Box<dyn Fn(&Call) -> Answer + Send + Sync>,
}

impl Route {
    /// Serves a request of the protocol. `line` is a method and a path, and `id` is for OpenAPI.
    pub fn of<R: Request<Subject: Subject>>(line: &str, id: &str) -> Route {
        Route::new(line, id, R::ABOUT, |call, subject, request: R| {
            request.execute(&call.on.store, &subject)
        })
    }

    /// As `of`, for a rename or a copy, whose target must be as public as its source.
    pub fn with_target<R: Request<Subject: Subject<Address: From<String>>>>(
        line: &str,
        id: &str,
    ) -> Route {
        let check =
            |call: &Call| R::Subject::open(call, call.text("to")?.into_owned().into()).map(drop);
        Route::of::<R>(line, id).checking(check)
    }

    /// As `of`, for a write that `If-Match` and `If-None-Match` can guard.
    pub fn write_of<R>(line: &str, id: &str) -> Route
    where
        R: Request<Subject: Subject + Versioned, Reply = Written>,
    {
        Route::write(line, id, R::ABOUT, |call, file, request: R| {
            request.execute(&call.on.store, file)
        })
    }

    /// As `new`, for such a write.
    pub fn write<S: Subject + Versioned, A: Argument>(
        line: &str,
        id: &str,
        about: &'static str,
        change: impl Fn(&Call, &S, A) -> Result<Written> + Send + Sync + 'static,
    ) -> Route {
        let handler = move |call: &Call, file: S, given| {
            call.preconditions().write(&file, |file| change(call, file, given))
        };
        Route::raw(line, id, about, handler).gives::<Written>(JSON).conditional()
    }

    /// Serves what only the server can do.
    pub fn new<S: Subject, A: Argument, T: Serialize + JsonSchema>(
        line: &str,
        id: &str,
        about: &'static str,
        handler: impl Fn(&Call, S, A) -> Result<T> + Send + Sync + 'static,
    ) -> Route {
        let as_json = move |call: &Call, subject, given| json(&handler(call, subject, given)?);
        Route::raw(line, id, about, as_json).gives::<T>(JSON)
    }

    /// As `new`, for a handler that makes its own response, which `gives` then describes.
    pub fn raw<S: Subject, A: Argument>(
        line: &str,
        id: &str,
        about: &'static str,
        handler: impl Fn(&Call, S, A) -> Answer + Send + Sync + 'static,
    ) -> Route {
        let (method, path) = line.split_once(' ').unwrap_or_default();
        let placed = |it: Parameter| {
            let is_in_path = path.replace('*', "").contains(&format!("{{{}}}", it.name));
            let elsewhere = if it.is_json { Place::Body } else { Place::Query };
            (it, if is_in_path { Place::Path } else { elsewhere })
        };
        let parameters = [S::Address::parameters("", ""), A::parameters("", "")];
        Route {
            method: method.parse().expect("a route starts with its method"),
            path: path.to_owned(),
            id: id.to_owned(),
            about,
            parameters: parameters.into_iter().flatten().map(placed).collect(),
            takes: Vec::new(),
            gives: (JSON, SchemaGenerator::subschema_for::<serde_json::Value>),
            takes_members: false,
            refuses_any_query: false,
            has_etag: false,
            is_health_check: false,
            is_internal: false,
            check: |_| Ok(()),
            exists: |_| true,
            handler: Box::new(move |call| handler(call, call.subject()?, A::read(call, "")?)),
        }
    }

    pub fn gives<T: JsonSchema>(self, media_type: &'static str) -> Route {
        Route { gives: (media_type, SchemaGenerator::subschema_for::<T>), ..self }
    }

    /// Describes a body that the handler reads for itself.
    pub fn takes<T: JsonSchema>(mut self, media_type: &'static str) -> Route {
        self.takes.push((media_type, SchemaGenerator::subschema_for::<T>));
        self
    }

    /// Reads these arguments from a JSON object in the body, which may have no other member.
    pub fn members(self, names: &[&str]) -> Route {
        let route = Route { takes_members: true, ..self };
        names.iter().fold(route, |route, name| route.moving(name, Place::Member))
    }

    /// Reads the argument `name` from a header.
    pub fn header(self, header: &'static str, name: &str) -> Route {
        self.moving(name, Place::Header(header))
    }

    fn moving(mut self, name: &str, to: Place) -> Route {
        let named = self.parameters.iter_mut().filter(|(it, _)| it.name == name);
        named.for_each(|(_, place)| *place = to);
        self
    }

    /// Refuses a query although the route has no parameter there. One that has any always does.
    pub fn without_query(self) -> Route {
        Route { refuses_any_query: true, ..self }
    }

    /// Describes the revision in the reply, and the conditions on it that the handler checks.
    pub fn conditional(mut self) -> Route {
        for (name, about) in [
            ("If-Match", "The `ETag` that the file must still have, or else the status is 412."),
            (
                "If-None-Match",
                "`*`, to write only if there is no file. An `ETag`, to get 304 if it is current.",
            ),
        ] {
            self.parameters.push((Parameter::optional::<String>(name, about), Place::Header(name)));
        }
        Route { has_etag: true, ..self }
    }

    /// Runs `check` before the handler.
    pub fn checking(self, check: fn(&Call) -> Result<()>) -> Route {
        Route { check, ..self }
    }

    pub fn existing_if(self, exists: fn(&Call) -> bool) -> Route {
        Route { exists, ..self }
    }

    pub fn internal(self) -> Route {
        Route { is_internal: true, ..self }
    }

    pub fn health_check(self) -> Route {
        Route { is_health_check: true, ..self }
    }

    fn parameters_in(&self, place: Place) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(move |it| it.1 == place).map(|it| &it.0)
    }

    fn has_body(&self) -> bool {
        self.takes_members || !self.takes.is_empty() || self.parameters_in(Place::Body).count() > 0
    }

    pub fn add_to(self: Arc<Route>, router: Router<Arc<Service>>) -> Router<Arc<Service>> {
        let method = MethodFilter::try_from(self.method.clone()).expect("a standard method");
        let path = self.path.clone();
        let serve = async move |State(service): State<Arc<Service>>, request: HttpRequest| {
            match Call::receive(self.clone(), service, request).await {
                Ok(call) if self.is_health_check => self.answer(&call).into_response(),
                Ok(call) => self.respond(Arc::new(call)).await,
                Err(refusal) => refusal,
            }
        };
        router.route(&path, on(method, serve))
    }

    /// A read whose reply finds no room in memory is dropped, and made again once there is room.
    async fn respond(self: Arc<Route>, call: Arc<Call>) -> Response {
        loop {
            let (route, running) = (self.clone(), call.clone());
            let presence = call.presence();
            let response = blocking(move || route.answer(&running)).await;
            presence.outlive();
            if self.method != Method::GET {
                return response;
            }
            match call.share.hold(response).await {
                Some(response) => return response,
                None => call.share.wait().await,
            }
        }
    }

    fn answer(&self, call: &Call) -> Answer {
        self.handle(call).map_err(|refusal| refusal.completed_for(call.on.store.app()))
    }

    fn handle(&self, call: &Call) -> Answer {
        (self.check)(call)?;
        if self.method == Method::GET {
            return call.preconditions().read((self.handler)(call)?);
        }
        if !self.has_etag {
            call.preconditions().check_untagged(|| (self.exists)(call))?;
        }
        (self.handler)(call)
    }
}
