//! Who is let in, and the headers that keep a browser from being turned against the server.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use statekeep::{Code, Error, Host, Result};

use super::Refusal;

const VARIABLE: &str = "STATEKEEP_TOKEN";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    token: String,
    /// Hashes compare in constant time.
    hash: blake3::Hash,
    is_given: bool,
    is_loopback: bool,
}

impl Guard {
    pub fn new(host: &Host, address: SocketAddr) -> Result<Guard> {
        let given = host.var(VARIABLE).map(|token| token.to_string_lossy().trim().to_owned());
        let given = given.filter(|token| !token.is_empty());
        let (is_given, is_loopback) = (given.is_some(), address.ip().to_canonical().is_loopback());
        let refuse = |message: String| {
            Error::new(Code::Invalid, message).with_hint(format!(
                "set {VARIABLE} to a long random word, as from `openssl rand -hex 24`"
            ))
        };
        let token = match given {
            Some(token) if token.bytes().all(|byte| matches!(byte, b' '..=b'~')) => token,
            Some(_) => return Err(refuse(format!("{VARIABLE} is not all printable ASCII"))),
            None if is_loopback => random_token()?,
            None => {
                return Err(refuse(format!(
                    "other machines can reach {address}, so {VARIABLE} must be set"
                )));
            }
        };
        Ok(Guard { hash: blake3::hash(token.as_bytes()), token, is_given, is_loopback })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn is_token_given(&self) -> bool {
        self.is_given
    }

    fn admit(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |value| HeaderValue::to_str(value).unwrap_or("?");
        let refuse = |status, message, hint| {
            Err(Refusal::new(status, Error::new(Code::Usage, message).with_hint(hint)))
        };
        // A foreign name for a loopback address is how DNS rebinding lets a web page in.
        let mut hosts = headers.get_all(header::HOST).iter().map(text);
        if self.is_loopback && !hosts.all(names_loopback) {
            let hint = "reach the server as localhost or by its loopback address";
            return refuse(StatusCode::FORBIDDEN, "the Host header names another machine", hint);
        }
        let is_own = |origin: &str| {
            let site = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            let host = headers.get(header::HOST).map(text);
            site.zip(host).is_some_and(|(site, host)| site.eq_ignore_ascii_case(host))
        };
        if !headers.get_all(header::ORIGIN).iter().map(text).all(is_own) {
            let hint = "only the console may call from a browser; a proxy must pass Host on";
            return refuse(StatusCode::FORBIDDEN, "the request comes from another site", hint);
        }
        let credentials = headers.get(header::AUTHORIZATION).map(text).unwrap_or_default();
        let has_token = credentials.split_once(' ').is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && blake3::hash(token.trim().as_bytes()) == self.hash
        });
        if uri.path().starts_with("/api") && !has_token {
            let hint = "send `Authorization: Bearer TOKEN`, with the token that the server printed";
            return refuse(StatusCode::UNAUTHORIZED, "the token is missing or wrong", hint);
        }
        Ok(())
    }
}

/// Puts the guard in front of every route, and of the paths that have none.
pub fn guarded(router: Router, guard: Arc<Guard>) -> Router {
    router.layer(middleware::from_fn_with_state(guard, pass))
}

async fn pass(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.admit(request.uri(), request.headers()) {
        Ok(()) => Refusal::restate(next.run(request).await).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do, since a tunnel has one of its own.
fn names_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback()))
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Code::Io, format!("cannot make a random token: {cause}"))
            .with_hint(format!("set {VARIABLE}"))
    })?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
