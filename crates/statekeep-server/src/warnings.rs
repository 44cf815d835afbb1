//! Takes each warning to the request that caused it, to every listener, and to the operator.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use axum::response::{IntoResponseParts, ResponseParts};
use parking_lot::Mutex;
use serde::Serialize;
use statekeep::Warning;

use crate::events::Events;

pub const HEADER: &str = "statekeep-warnings";
const KEPT: usize = 100;
/// A console that reads a damaged file every second must not flood the operator's log.
const REPEAT_AFTER: Duration = Duration::from_secs(60);
/// Proxies refuse much larger headers.
const MAX_HEADER_BYTES: usize = 3000;

pub type Handler = Arc<dyn Fn(&Warning) + Send + Sync>;

thread_local! {
    /// Present while this thread serves a request.
    static CAUSED: RefCell<Option<Caused>> = const { RefCell::new(None) };
}

pub struct Warnings {
    recent: Mutex<VecDeque<Noted>>,
    events: Arc<Events>,
    handler: Option<Handler>,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Noted {
    #[serde(flatten)]
    warning: Warning,
    at: String,
    count: u64,
    #[serde(skip)]
    announced: Instant,
}

impl Warnings {
    pub fn new(events: Arc<Events>, handler: Option<Handler>) -> Warnings {
        Warnings { recent: Mutex::default(), events, handler }
    }

    pub fn report(&self, warning: &Warning) {
        CAUSED.with_borrow_mut(|caused| caused.iter_mut().for_each(|it| it.add(warning)));
        if !self.note(warning) {
            return;
        }
        self.events.send("warning", warning);
        match &self.handler {
            Some(handler) => handler(warning),
            None => {
                let text = warning.to_string().replace(char::is_control, "\u{fffd}");
                let _ = writeln!(std::io::stderr(), "statekeep: {}: {text}", warning.code);
            }
        }
    }

    /// Newest first, each once.
    pub fn recent(&self) -> Vec<Noted> {
        self.recent.lock().iter().cloned().collect()
    }

    /// Whether it is news.
    fn note(&self, warning: &Warning) -> bool {
        let mut recent = self.recent.lock();
        let earlier = recent.iter().position(|noted| noted.warning == *warning);
        let earlier = earlier.and_then(|index| recent.remove(index));
        let announced = earlier.as_ref().map(|it| it.announced);
        let announced = announced.filter(|at| at.elapsed() < REPEAT_AFTER);
        recent.push_front(Noted {
            warning: warning.clone(),
            at: format!("{:.3}", jiff::Timestamp::now()),
            count: earlier.map_or(0, |it| it.count) + 1,
            announced: announced.unwrap_or_else(Instant::now),
        });
        recent.truncate(KEPT);
        announced.is_none()
    }
}

/// Runs `work`, and gives the warnings that it caused on this thread.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, Caused) {
    CAUSED.set(Some(Caused::default()));
    let result = work();
    (result, CAUSED.take().unwrap_or_default())
}

/// The warnings of one request, which become a header that holds a JSON array.
#[derive(Default)]
pub struct Caused {
    encoded: Vec<String>,
    left_out: u64,
}

impl Caused {
    /// Each as JSON.
    pub fn into_texts(mut self) -> Vec<String> {
        if self.left_out > 0 {
            let more = Warning::new("more", format!("there are {} more warnings", self.left_out));
            self.encoded.push(ascii_json(&more.with_hint("/api/warnings has the latest")));
        }
        self.encoded
    }

    fn add(&mut self, warning: &Warning) {
        let json = ascii_json(warning);
        if self.encoded.contains(&json) {
            return;
        }
        match self.encoded.iter().map(String::len).sum::<usize>() + json.len() {
            ..=MAX_HEADER_BYTES => self.encoded.push(json),
            _ => self.left_out += 1,
        }
    }
}

impl IntoResponseParts for Caused {
    type Error = std::convert::Infallible;

    fn into_response_parts(self, mut to: ResponseParts) -> Result<ResponseParts, Self::Error> {
        let texts = self.into_texts();
        if !texts.is_empty()
            && let Ok(value) = HeaderValue::try_from(format!("[{}]", texts.join(",")))
        {
            to.headers_mut().insert(HEADER, value);
        }
        Ok(to)
    }
}

fn ascii_json(warning: &Warning) -> String {
    let mut json = String::new();
    for unit in serde_json::to_string(warning).unwrap_or_default().encode_utf16() {
        let _ = match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => json.write_char(byte.into()),
            _ => write!(json, "\\u{unit:04x}"),
        };
    }
    json
}
