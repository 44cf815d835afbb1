//! A transaction written as JSON, which every front end shares.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::value::RawValue;

use crate::document::Edit;
use crate::error::{Code, Error, Issue, Result};
use crate::format::name::FileName;
use crate::log::{Query, check_key};
use crate::store::{Commit, Store, Transaction};
use crate::text::json::{self, Kind, Pointer};

/// Each operation, with the fields that it takes besides `op`, in each of its forms.
const OPERATIONS: [(&str, &[&[&str]]); 11] = [
    ("set", &[&["doc", "path", "value"]]),
    ("unset", &[&["doc", "path"]]),
    ("put", &[&["doc", "value"], &["file", "text"], &["file", "base64"]]),
    ("increment", &[&["doc", "path", "by"]]),
    ("test", &[&["doc", "path", "value"]]),
    ("append", &[&["log", "record"]]),
    ("delete", &[&["log", "where"]]),
    ("replace", &[&["log", "id", "record"]]),
    ("rename", &[&["doc", "to"], &["log", "to"], &["file", "to"]]),
    ("copy", &[&["doc", "to"], &["log", "to"], &["file", "to"]]),
    ("remove", &[&["doc"], &["log"], &["file"]]),
];

/// Padding may be left out, as it often is.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The operations of one transaction, checked without a store.
///
/// ```json
/// [{"op": "test", "doc": "world", "path": "/tick", "value": 1},
///  {"op": "increment", "doc": "world", "path": "/tick", "by": 1},
///  {"op": "set", "doc": "world", "path": "/weather", "value": "rain"},
///  {"op": "unset", "doc": "world", "path": "/alarm"},
///  {"op": "put", "doc": "report", "value": {}},
///  {"op": "append", "log": "events", "record": {"kind": "tick"}},
///  {"op": "put", "file": "MEMORY.md", "text": "# Notes"},
///  {"op": "put", "file": "images/a.png", "base64": "iVBORw0K"},
///  {"op": "delete", "log": "chats/a", "where": ["id=m2"]},
///  {"op": "replace", "log": "chats/a", "id": "m3", "record": {"text": "edited"}},
///  {"op": "rename", "log": "chats/a", "to": "chats/b"},
///  {"op": "copy", "doc": "report", "to": "old/report"},
///  {"op": "remove", "file": "draft.txt"}]
/// ```
#[derive(Clone, Default)]
pub struct Operations {
    /// Each with the name of its document, log or file.
    steps: Vec<(Target, String, Step)>,
    /// A hash of what the operations mean, whatever their layout.
    digest: String,
    key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Document,
    Log,
    File,
}

#[derive(Clone)]
enum Step {
    Edit(Edit),
    Put(Vec<u8>),
    Append(Box<RawValue>),
    Delete(Query),
    Replace { id: Box<RawValue>, record: Box<RawValue> },
    Rename(String),
    Copy(String),
    Remove,
}

impl Operations {
    /// Reads a JSON array of operations.
    ///
    /// Fails with `invalid`, naming the operation at fault, or with `too_deep` or `too_large`.
    pub fn parse(json: &[u8]) -> Result<Operations> {
        let json = json::normalize_bytes(json)?;
        if Kind::of(json.as_bytes()) != Kind::Array {
            return Err(Error::invalid("a transaction is a JSON array of operations")
                .with_hint(r#"such as [{"op": "set", "doc": "a", "path": "/b", "value": 1}]"#));
        }
        let mut operations = Operations::default();
        for (index, operation) in json::items(&json).into_iter().enumerate() {
            operations.add(operation).map_err(|cause| {
                Error::new(cause.code(), format!("operation {}: {}", index + 1, cause.message()))
                    .with_hint(cause.hint().unwrap_or("correct it; nothing was applied"))
                    .with_issues(vec![Issue::error(format!("/{index}"), cause.message())])
            })?;
        }
        let mut canonical = Vec::new();
        json::canonical(json.as_bytes(), &mut canonical);
        Ok(Operations { digest: blake3::hash(&canonical).to_string(), ..operations })
    }

    /// Has the operations applied only once, however often they are sent with `key`.
    ///
    /// A key is remembered for at least a day. One that is empty or over 1,024 bytes is `invalid`.
    pub fn once(self, key: &str) -> Result<Operations> {
        check_key(key).map(|()| Operations { key: Some(key.to_owned()), ..self })
    }

    fn add(&mut self, operation: &str) -> Result<()> {
        let fields = Fields(operation);
        let (op, form) = fields.checked_form()?;
        let (target, check): (_, fn(&str) -> Result<FileName>) = match form[0] {
            "doc" => (Target::Document, FileName::document),
            "log" => (Target::Log, FileName::log),
            _ => (Target::File, FileName::plain),
        };
        let name_in = |field| fields.text(field).and_then(|name| check(&name).map(|_| name));
        let (name, path, value) =
            (name_in(form[0])?, || fields.text("path"), || fields.value("value"));
        let step = match (op, form.last().copied()) {
            ("set", _) => Step::Edit(Edit::set(&path()?, &value()?)?),
            ("unset", _) => Step::Edit(Edit::unset(&path()?)?),
            ("increment", _) => Step::Edit(Edit::increment(&path()?, &fields.value("by")?)?),
            ("test", _) => Step::Edit(Edit::test(&path()?, &value()?)?),
            ("put", Some("text")) => Step::Put(fields.text("text")?.into_bytes()),
            ("put", Some("base64")) => Step::Put(fields.base64()?),
            ("put", _) => Step::Edit(Edit::put(&value()?)?),
            ("append", _) => Step::Append(fields.record()?),
            ("delete", _) => Step::Delete(fields.filter()?),
            ("replace", _) => Step::Replace { id: fields.value("id")?, record: fields.record()? },
            ("rename", _) => Step::Rename(name_in("to")?),
            ("copy", _) => Step::Copy(name_in("to")?),
            _ => Step::Remove,
        };
        self.steps.push((target, name, step));
        Ok(())
    }
}

struct Fields<'a>(&'a str);

impl Fields<'_> {
    /// The operation's name, and the form that has every field that it was given.
    fn checked_form(&self) -> Result<(&'static str, &'static [&'static str])> {
        if Kind::of(self.0.as_bytes()) != Kind::Object {
            return Err(Error::invalid("it must be a JSON object"));
        }
        let given = self.text("op")?;
        let Some((op, forms)) = OPERATIONS.into_iter().find(|(op, _)| *op == given) else {
            return Err(Error::invalid(format!("there is no operation {given:.40?}"))
                .with_hint(format!("use one of {}", OPERATIONS.map(|(op, _)| op).join(", "))));
        };
        let keys: Vec<_> = json::members(self.0)
            .into_iter()
            .map(|(key, _)| key)
            .filter(|key| key != "op")
            .collect();
        if let Some(form) = forms.iter().find(|form| keys.iter().all(|key| form.contains(&&**key)))
        {
            return Ok((op, form));
        }
        let message = match keys.iter().find(|key| !forms.concat().contains(&&***key)) {
            Some(key) => format!("{op:?} has no field {key:?}"),
            None => format!("{op:?} does not take {} together", keys.join(", ")),
        };
        let forms: Vec<_> = forms.iter().map(|form| form.join(", ")).collect();
        Err(Error::invalid(message).with_hint(format!("it takes {}", forms.join("; or "))))
    }

    fn record(&self) -> Result<Box<RawValue>> {
        let record = self.value("record")?;
        match Kind::of(record.get().as_bytes()) {
            Kind::Object => Ok(record),
            _ => Err(Error::invalid("a record must be a JSON object")),
        }
    }

    fn base64(&self) -> Result<Vec<u8>> {
        // The `base64` command breaks its output into lines.
        let mut text = self.text("base64")?;
        text.retain(|c| !c.is_ascii_whitespace());
        BASE64.decode(text).map_err(|cause| {
            Error::invalid(format!("the field \"base64\" is not base64: {cause}")).with_hint(
                "use the standard alphabet without a `data:` prefix, or put text under \"text\"",
            )
        })
    }

    fn filter(&self) -> Result<Query> {
        let given = self.raw("where").unwrap_or("[]").as_bytes();
        let conditions: Vec<String> = match json::string_of(given) {
            Some(one) => vec![one.into()],
            None => json::from_slice(given).unwrap_or_default(),
        };
        if conditions.is_empty() {
            return Err(Error::invalid("a delete needs a list of conditions under \"where\"")
                .with_hint("write one such as [\"id=m2\"]; to drop every record, remove the log"));
        }
        conditions.iter().try_fold(Query::new(), |query, condition| query.matching(condition))
    }

    fn raw(&self, name: &str) -> Result<&str> {
        json::find(self.0, &Pointer::root().child(name))
            .ok_or_else(|| Error::invalid(format!("the field {name:?} is missing")))
    }

    fn value(&self, name: &str) -> Result<Box<RawValue>> {
        json::from_slice(self.raw(name)?.as_bytes())
    }

    fn text(&self, name: &str) -> Result<String> {
        let text = json::string_of(self.raw(name)?.as_bytes()).map(String::from);
        text.ok_or_else(|| Error::invalid(format!("the field {name:?} must be a string")))
    }
}

impl fmt::Debug for Operations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operations").field("count", &self.steps.len()).finish_non_exhaustive()
    }
}

impl Store {
    /// Parses [`Operations`] and [applies](Store::apply) them.
    pub fn commit(&self, operations_json: &str) -> Result<Commit<()>> {
        self.apply(&Operations::parse(operations_json.as_bytes())?)
    }

    /// Commits `operations` together or not at all. They are durable when this returns.
    ///
    /// Each sees the effects of those before it. A `test` that does not hold is `conflict`.
    ///
    /// With a [key](Operations::once) that is known, nothing is tested or changed, and the result
    /// says `replayed`; if the key came with other operations, the error is `id_conflict`. Without a
    /// key, that is so if every append is an exact retry. Otherwise it fails as
    /// [`Store::transaction`] does.
    pub fn apply(&self, operations: &Operations) -> Result<Commit<()>> {
        match operations.steps.iter().any(|it| matches!(it.2, Step::Remove | Step::Delete(_))) {
            true => self.freeing_space(|| self.try_apply(operations)),
            false => self.try_apply(operations),
        }
    }

    fn try_apply(&self, operations: &Operations) -> Result<Commit<()>> {
        self.transaction(|tx| {
            operations.key.as_ref().map(|key| tx.once(key, &operations.digest)).transpose()?;
            // Logs come first, since their appends may show that nothing is to be done.
            for are_logs in [true, false] {
                if tx.is_replay() {
                    break;
                }
                let steps = operations.steps.iter().filter(|it| (it.0 == Target::Log) == are_logs);
                let mut by_stem = HashMap::new();
                for (target, name, step) in steps {
                    if *target != Target::File {
                        let earlier = by_stem.get(name.as_str()).copied();
                        earlier
                            .map_or(Ok(()), |it| self.check_hides_nothing(tx, *target, name, it))?;
                        let filled =
                            if let Step::Rename(to) | Step::Copy(to) = step { to } else { name };
                        by_stem.extend(filled.rsplit_once('.').map(|(stem, _)| (stem, &**filled)));
                    }
                    self.take_step(tx, *target, name, step)?;
                }
            }
            Ok(())
        })
    }

    /// A name without an ending is looked up on disk, where a file that an `earlier` step makes is
    /// not yet. It would start a second file, which hides that one from then on.
    fn check_hides_nothing(
        &self,
        tx: &mut Transaction,
        target: Target,
        name: &str,
        earlier: &str,
    ) -> Result<()> {
        let is_hidden = match target {
            Target::Log => {
                earlier.ends_with(".ndjson")
                    && !tx.has_log(&self.log::<()>(name)?)?
                    && tx.has_log(&self.log::<()>(earlier)?)?
            }
            _ => {
                self.other_documents(name).iter().any(|other| other.as_str() == earlier)
                    && !tx.exists(&self.document::<()>(name)?)?
                    && tx.exists(&self.document::<()>(earlier)?)?
            }
        };
        if !is_hidden {
            return Ok(());
        }
        Err(Error::invalid(format!("{name:?} could mean {earlier}, which this transaction makes"))
            .with_hint("give the name with its extension"))
    }

    /// A mistyped name, or one of another kind, must not pass for a removal.
    fn check_removable(&self, path: &Path, exists: impl FnOnce() -> Result<bool>) -> Result<()> {
        if self.disk().read_link(path).is_ok_and(|target| target.is_some()) || exists()? {
            return Ok(());
        }
        Err(Error::new(Code::NotFound, "there is no such file to remove")
            .with_path(path)
            .with_hint(
                "check the name, and whether it is that of a \"doc\", a \"log\" or a \"file\"",
            ))
    }

    fn take_step(
        &self,
        tx: &mut Transaction,
        target: Target,
        name: &str,
        step: &Step,
    ) -> Result<()> {
        let (document, log) =
            (|name| self.document::<()>(name), |name| self.log::<Box<RawValue>>(name));
        match (step, target) {
            (Step::Edit(edit), _) => tx.apply(&document(name)?, edit),
            (Step::Put(bytes), _) => tx.put_file(&self.file(name)?, bytes),
            (Step::Append(record), _) => tx.append(&log(name)?, record).map(drop),
            (Step::Delete(filter), _) => tx.delete_records(&log(name)?, filter),
            (Step::Replace { id, record }, _) => tx.replace_record(&log(name)?, id, record),
            (Step::Rename(to), Target::Document) => tx.rename(&document(name)?, &document(to)?),
            (Step::Rename(to), Target::Log) => tx.rename_log(&log(name)?, &log(to)?),
            (Step::Rename(to), Target::File) => tx.rename_file(&self.file(name)?, &self.file(to)?),
            (Step::Copy(to), Target::Document) => tx.copy(&document(name)?, &document(to)?),
            (Step::Copy(to), Target::Log) => tx.copy_log(&log(name)?, &log(to)?),
            (Step::Copy(to), Target::File) => tx.copy_file(&self.file(name)?, &self.file(to)?),
            (Step::Remove, Target::Document) => {
                let document = document(name)?;
                self.check_removable(document.path(), || tx.exists(&document))?;
                tx.remove(&document)
            }
            (Step::Remove, Target::Log) => tx.remove_log(&log(name)?),
            (Step::Remove, Target::File) => {
                let file = self.file(name)?;
                self.check_removable(file.path(), || tx.has_file(&file))?;
                tx.remove_file(&file)
            }
        }
    }
}
