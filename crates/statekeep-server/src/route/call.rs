//! One HTTP request, as the arguments of a request of the protocol.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use statekeep::{Code, Error, Query, Result};
use statekeep_protocol::requests::log;
use statekeep_protocol::{Argument, Arguments, Fields, Json};

use super::{Place, Route, Subject};
use crate::http::{Payload, Preconditions, Refusal, ReplyShare};
use crate::service::Service;

pub struct Call {
    pub on: Arc<Service>,
    pub headers: HeaderMap,
    /// Empty unless the route takes one.
    pub body: Payload,
    pub share: ReplyShare,
    route: Arc<Route>,
    /// The parameters in the path and in the query.
    pairs: Vec<(String, String)>,
    /// Set once the client has gone, so that a long read can stop.
    pub is_abandoned: Arc<AtomicBool>,
}

/// Held by the future or the stream that serves a call, which is dropped when its client goes.
pub struct Presence(Option<Arc<AtomicBool>>);

impl Presence {
    /// Lets the call go on without this holder.
    pub fn outlive(mut self) {
        self.0 = None;
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.iter().for_each(|is_abandoned| is_abandoned.store(true, Ordering::Relaxed));
    }
}

impl Call {
    pub(super) async fn receive(
        route: Arc<Route>,
        on: Arc<Service>,
        request: Request,
    ) -> Result<Call, Response> {
        let (mut parts, body) = request.into_parts();
        let path = Path::<Vec<(String, String)>>::from_request_parts(&mut parts, &on).await;
        let Path(mut pairs) = path.map_err(IntoResponse::into_response)?;
        let query = query_of(&route, parts.uri.query().unwrap_or_default());
        pairs.extend(query.map_err(|error| Refusal::from(error).into_response())?);
        let headers = parts.headers.clone();
        let body = match route.has_body() {
            true => Payload::from_request(Request::from_parts(parts, body), &on).await,
            false => Ok(Payload::default()),
        };
        let (body, share) =
            (body.map_err(IntoResponse::into_response)?, ReplyShare::new(&on.shares));
        Ok(Call { body, share, on, headers, route, pairs, is_abandoned: Arc::default() })
    }

    pub fn presence(&self) -> Presence {
        Presence(Some(self.is_abandoned.clone()))
    }

    /// What the request is about, such as the document in its path.
    pub fn subject<S: Subject>(&self) -> Result<S> {
        if self.route.takes_members {
            self.with_members(|_| Ok(()))?;
        }
        S::open(self, Argument::read(self, "")?)
    }

    pub fn route_path(&self) -> &str {
        &self.route.path
    }

    pub fn preconditions(&self) -> Preconditions {
        Preconditions::of(&self.headers)
    }

    fn place_of(&self, name: &str) -> Option<Place> {
        self.route.parameters.iter().find(|(it, _)| it.name == name).map(|(_, place)| *place)
    }

    fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.pairs.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Structured fields (RFC 9651) put a string in quotes, which many clients leave out.
    fn header_text(&self, name: &str) -> Result<Option<&str>> {
        let mut values = self.headers.get_all(name).iter().map(|it| str::from_utf8(it.as_bytes()));
        match (values.next().transpose(), values.next()) {
            (Ok(text), None) => Ok(text.map(|it| {
                it.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(it)
            })),
            _ => Err(Error::new(Code::Usage, format!("the header {name} is malformed"))
                .with_hint("send it once, as text")),
        }
    }

    /// A member that is missing or unknown is `usage`, as an option is on the command line.
    fn with_members<T>(&self, read: impl FnOnce(&Fields) -> Result<T>) -> Result<T> {
        let bytes = Some(self.body.bytes()).filter(|bytes| !bytes.trim_ascii().is_empty());
        let json = statekeep::parse_json(bytes.unwrap_or(b"{}"))?;
        let checked = Fields::parse(json.get()).and_then(|fields| {
            let unknown = fields.members().find(|it| self.place_of(it.0) != Some(Place::Member));
            match unknown {
                Some((name, _)) => Err(Error::new(Code::Usage, format!("`{name}` is unknown"))),
                None => read(&fields),
            }
        });
        checked.map_err(|cause| {
            let message = format!("the body is not what this route takes: {}", cause.message());
            Error::new(Code::Usage, message).with_hint("/api/openapi.json describes each body")
        })
    }
}

/// A misspelt or empty parameter is refused, and never taken for a missing one.
fn query_of(route: &Route, query: &str) -> Result<Vec<(String, String)>> {
    let known: Vec<_> = route.parameters_in(Place::Query).collect();
    if known.is_empty() && !route.refuses_any_query {
        return Ok(Vec::new());
    }
    let pairs: Vec<(String, String)> = serde_html_form::from_str(query).map_err(malformed)?;
    for (name, value) in &pairs {
        if value.is_empty() {
            return Err(malformed(format!("`{name}` has no value")));
        }
        if known.iter().all(|it| it.name != name) {
            return Err(malformed(format!("`{name}` is unknown")));
        }
    }
    match known.iter().find(|it| it.is_required && pairs.iter().all(|(name, _)| name != it.name)) {
        Some(missing) => Err(malformed(format!("`{}` is missing", missing.name))),
        None => Ok(pairs),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Usage, format!("the query is malformed: {cause}"))
        .with_hint("/api/openapi.json lists each route's parameters")
}

impl Arguments for Call {
    fn optional_text(&self, name: &str) -> Result<Option<Cow<'_, str>>> {
        if let Some(Place::Header(header)) = self.place_of(name) {
            return self.header_text(header).map(|text| text.map(Cow::Borrowed));
        }
        if self.place_of(name) == Some(Place::Member) {
            let text = self.with_members(|it| Ok(it.optional_text(name)?.map(Cow::into_owned)))?;
            return Ok(text.map(Cow::Owned));
        }
        let mut values = self.values(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value.map(Cow::Borrowed)),
            _ => Err(malformed(format!("`{name}` is given twice"))),
        }
    }

    fn optional_flag(&self, name: &str) -> Result<Option<bool>> {
        if self.place_of(name) == Some(Place::Member) {
            return self.with_members(|fields| fields.optional_flag(name));
        }
        let flag = self.optional_text(name)?.map(|text| match &*text {
            "true" | "on" => Ok(true),
            "false" => Ok(false),
            _ => Err(malformed(format!("`{name}` must be true or false"))),
        });
        flag.transpose()
    }

    fn count(&self, name: &str) -> Result<Option<u64>> {
        if self.place_of(name) == Some(Place::Member) {
            return self.with_members(|fields| fields.count(name));
        }
        let count = self.optional_text(name)?.map(|text| text.parse()).transpose();
        count.map_err(|_| malformed(format!("`{name}` must be a whole number, 0 or more")))
    }

    fn texts(&self, name: &str) -> Result<Vec<String>> {
        if self.place_of(name) == Some(Place::Member) {
            return self.with_members(|fields| fields.texts(name));
        }
        Ok(self.values(name).map(str::to_owned).collect())
    }

    fn conditions(&self, name: &str) -> Result<Query> {
        let query = log::matching(self.values(name))?;
        // A write goes on to its end, whether or not anyone waits for it.
        let is_read = self.route.method == Method::GET;
        Ok(if is_read { query.until(self.is_abandoned.clone()) } else { query })
    }

    fn json(&self, name: &str) -> Result<Json> {
        match self.place_of(name) {
            Some(Place::Member) => self.with_members(|fields| fields.json(name)),
            _ => self.body.json(),
        }
    }

    fn unparsed(&self, _: &str) -> Result<&[u8]> {
        Ok(self.body.bytes())
    }
}
