//! Replies: JSON, and the one mapping from an error to a status.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use statekeep::{App, Code, Error, Revision};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub type Answer = Result<Response, Refusal>;

/// An error, sent as the CLI prints it: `{"error": {…}}`.
#[derive(Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: Error,
}

pub fn status_of(code: Code) -> StatusCode {
    use Code::*;
    match code {
        NotFound => StatusCode::NOT_FOUND,
        Usage => StatusCode::BAD_REQUEST,
        Invalid | TooDeep => StatusCode::UNPROCESSABLE_ENTITY,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Conflict | IdConflict | Exists => StatusCode::CONFLICT,
        IdentityMismatch | Held | Archived | Purged | TooNew | InUse | LockTimeout => {
            StatusCode::LOCKED
        }
        DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub fn json(value: &impl Serialize) -> Answer {
    let text = serde_json::to_string(value)
        .map_err(|cause| Error::new(Code::Io, format!("cannot write the reply: {cause}")))?;
    Ok(json_text(text))
}

pub fn json_text(text: String) -> Response {
    ([(header::CONTENT_TYPE, JSON)], text + "\n").into_response()
}

pub fn with_revision(mut response: Response, revision: Option<Revision>) -> Response {
    if let Some(Ok(tag)) = revision.map(|it| HeaderValue::try_from(format!("\"{it}\""))) {
        response.headers_mut().insert(header::ETAG, tag);
    }
    response
}

impl Refusal {
    pub fn new(status: StatusCode, error: Error) -> Refusal {
        Refusal { status, error }
    }

    /// Makes the commands in the hint act on this app's store.
    pub fn completed_for(self, app: &App) -> Refusal {
        let hint = self.error.hint().map(|hint| app.complete_commands(hint));
        Refusal { error: hint.into_iter().fold(self.error, Error::with_hint), ..self }
    }

    /// Gives the router's own refusals, which are plain text, the shape of all the others.
    pub async fn restate(response: Response) -> Response {
        let status = response.status();
        if !status.is_client_error() || response.headers().get(header::CONTENT_TYPE) == Some(&JSON)
        {
            return response;
        }
        let reason = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
        let error = match status {
            StatusCode::NOT_FOUND => Error::new(Code::NotFound, "there is no such route"),
            StatusCode::METHOD_NOT_ALLOWED => {
                Error::new(Code::Usage, "this route does not take that method")
            }
            _ => Error::new(Code::Usage, String::from_utf8_lossy(&reason)),
        };
        Refusal::new(status, error.with_hint("/api/openapi.json describes the routes"))
            .into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::new(status_of(error.code()), error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json_text(serde_json::to_string(&self).unwrap_or_default());
        *response.status_mut() = self.status;
        if self.status == StatusCode::UNAUTHORIZED {
            let scheme = HeaderValue::from_static("Bearer");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, scheme);
        }
        if self.status == StatusCode::UNSUPPORTED_MEDIA_TYPE {
            let kinds = "application/merge-patch+json, application/json-patch+json";
            response.headers_mut().insert("accept-patch", HeaderValue::from_static(kinds));
        }
        response
    }
}
