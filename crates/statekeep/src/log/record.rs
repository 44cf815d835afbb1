//! Turning a caller's JSON into the line that is stored.

use std::borrow::Cow;

use super::RawLog;
use crate::error::{Code, Error, Issue, Level, Result};
use crate::platform::disk::nanoseconds;
use crate::platform::mutex::Mutex;
use crate::text::json::strict::{self, Stop};
use crate::text::json::{self, Kind, Pointer, Text};
use crate::text::jsonl::{self, MAX_RECORD_BYTES};
use crate::text::schema::{self, Schema};

/// Refuses what no log takes as a record: anything but one strict JSON object within the limits.
///
/// The error is `invalid`, `too_large` or `too_deep`, with a line and column where there is one.
pub fn check_record(json: &[u8]) -> Result<()> {
    object_in(json).map(drop)
}

pub(super) fn too_large() -> Error {
    Error::new(Code::TooLarge, "the record is larger than 64 MiB")
        .with_hint("keep large content in a file of its own, and its name in the record")
}

/// The object, without the blanks and the BOM around it.
fn object_in(json: &[u8]) -> Result<&[u8]> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let object = json.trim_ascii();
    if object.len() > MAX_RECORD_BYTES {
        return Err(too_large());
    }
    let (message, offset) = match strict::scan_value(json, 0) {
        Ok(end) if !json[end..].trim_ascii().is_empty() => {
            ("the record is followed by more text", end)
        }
        Ok(_) if object.starts_with(b"{") => return Ok(object),
        Ok(_) => {
            return Err(Error::invalid(format!("the record is {}", Kind::of(object).name()))
                .with_hint("a record is a JSON object, such as {\"kind\": \"start\"}"));
        }
        Err(Stop::Incomplete) => ("the record ends too early", json.trim_ascii_end().len()),
        Err(Stop::Invalid(offset)) => ("the record is not valid JSON", offset),
        Err(Stop::TooDeep) => {
            return Err(Error::new(
                Code::TooDeep,
                "the record is nested more than 128 levels deep",
            )
            .with_hint("flatten it"));
        }
    };
    let before = String::from_utf8_lossy(&json[..offset.min(json.len())]);
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
    Err(Error::invalid(message)
        .with_line(before.matches('\n').count() as u64 + 1)
        .with_column(column as u64 + 1)
        .with_hint(remedy(object, json.get(offset..).unwrap_or_default())))
}

/// For a text that is no record. `rest` starts at its fault.
fn remedy(text: &[u8], rest: &[u8]) -> &'static str {
    // A document may have comments, so its remedies for them do not hold here.
    let start = String::from_utf8_lossy(&rest[..rest.len().min(16)]);
    let habit = json::remedy_for_habit(&start).filter(|_| !start.starts_with(['#', '/']));
    match (text, rest) {
        ([b'[', ..], _) => {
            "this starts a JSON array, and a log has one object on each line; \
             convert it with `jq -c '.[]'`"
        }
        (b"{", _) => "write each record on one line; `jq -c .` does that to indented JSON",
        (_, [b'\r', ..]) => "end each line with LF or CRLF, and not with CR alone",
        _ => habit.unwrap_or(
            "write one object in strict JSON and UTF-8, without comments or trailing commas",
        ),
    }
}

/// The schemas of logs by their text, compiled when first needed.
#[derive(Default)]
struct Schemas(Mutex<Vec<(String, std::sync::Arc<Schema>)>>);

impl RawLog {
    /// The line for a record, without its LF: checked, on one line, and with an id if one is due.
    pub(super) fn line_for<'a>(&self, json: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        self.line_with_id(json, || self.new_id())
    }

    /// As `line_for`. `id` gives the JSON of the id for a record that has none.
    pub(super) fn line_with_id<'a>(
        &self,
        json: &'a [u8],
        id: impl Fn() -> String,
    ) -> Result<Cow<'a, [u8]>> {
        let mut line = Cow::Borrowed(object_in(json)?);
        if memchr::memchr2(b'\n', b'\r', &line).is_some() {
            let mut compact = Vec::with_capacity(line.len());
            json::compact(&line, &mut compact);
            line = compact.into();
        }
        if let Some(escaped) = escape_line_separators(&line) {
            line = escaped.into();
        }
        if let Some(pointer) = self.spec.id.as_ref().filter(|at| id_of(&line, at).is_none()) {
            line = with_id(&line, pointer, &id())?.into();
        }
        if line.len() > MAX_RECORD_BYTES {
            return Err(too_large());
        }
        for issue in self.check_schema(&line)? {
            self.store.warn(schema::doubt(&issue).with_path(&**self.path));
        }
        Ok(line)
    }

    /// Gives the issues that block nothing.
    pub(super) fn check_schema(&self, record: &[u8]) -> Result<Vec<Issue>> {
        let Some(text) = &self.spec.schema else { return Ok(Vec::new()) };
        let schemas = self.store.extension::<Schemas>();
        let mut schemas = schemas.0.lock();
        let schema = match schemas.iter().find(|(known, _)| known == text) {
            Some((_, schema)) => schema.clone(),
            None => schemas.push_mut((text.clone(), Schema::compile(text)?.into())).1.clone(),
        };
        drop(schemas);
        let checks_formats = self.spec.check_formats.unwrap_or(self.store.contents().check_formats);
        let issues = schema.check(&json::from_slice(&jsonl::as_json(record))?, checks_formats);
        if issues.iter().any(|issue| issue.level == Level::Error) {
            return Err(schema::refusal("the record", issues));
        }
        Ok(issues)
    }

    fn new_id(&self) -> String {
        let disk = self.store.disk();
        let milliseconds = (nanoseconds(disk.now()) / 1_000_000) as u64;
        let random = disk.random().to_le_bytes();
        let random = random.first_chunk().unwrap_or(&[0; 10]);
        let id = uuid::Builder::from_unix_timestamp_millis(milliseconds, random).into_uuid();
        format!("\"{id}\"")
    }

    pub(super) fn id_pointer(&self) -> Result<&Pointer> {
        self.spec.id.as_ref().ok_or_else(|| {
            Error::invalid(format!("the manifest gives the log {} no id", self.name))
                .with_hint("declare its `id`, or search it with `log read --where`")
        })
    }
}

fn with_id(record: &[u8], pointer: &Pointer, id: &str) -> Result<Vec<u8>> {
    if let [key] = pointer.segments()
        && strict::find(record, pointer).is_none()
    {
        let rest = &record[1..];
        let comma = if rest.trim_ascii_start() == b"}" { "" } else { "," };
        return Ok([format!("{{{}:{id}{comma}", json::quote(key)).as_bytes(), rest].concat());
    }
    let mut text = Text::decode(record)?;
    text.set(pointer, id)?;
    Ok(text.compact().into_bytes())
}

/// A record's id as it is spelled. `null` is none.
pub(super) fn id_of<'a>(record: &'a [u8], pointer: &Pointer) -> Option<&'a [u8]> {
    strict::find(record, pointer).filter(|id| *id != b"null")
}

/// Escapes U+2028, U+2029 and U+0085, at which some readers end a line. In JSON they occur only
/// inside strings. `None` if the record has none.
fn escape_line_separators(record: &[u8]) -> Option<Vec<u8>> {
    const ESCAPES: [(&str, &str); 3] =
        [("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029"), ("\u{85}", "\\u0085")];
    let (mut escaped, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr2_iter(0xe2, 0xc2, record) {
        if let Some((raw, escape)) =
            ESCAPES.iter().find(|it| record[at..].starts_with(it.0.as_bytes()))
        {
            escaped.extend_from_slice(&record[copied..at]);
            escaped.extend_from_slice(escape.as_bytes());
            copied = at + raw.len();
        }
    }
    (copied > 0).then(|| [&escaped, &record[copied..]].concat())
}
