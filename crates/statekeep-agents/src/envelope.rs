//! The report that an agent ends with. One list of fields gives its example, schema and parser.

use serde_json::{Map, Value, json};
use statekeep::{Code, Error, Result};

use crate::model::{EnvelopeDefinition, Field, FieldType};
use crate::rules::check::{Spot, issues_of};
use crate::rules::{choices, refuse_errors};

/// A field's name, what it holds, whether a reply must have it, and what to put there.
type Row = (&'static str, Content, bool, &'static str);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Content {
    Status,
    Text,
    Number,
    Boolean,
    Texts,
    Records(&'static [Row]),
}

use Content::{Boolean, Number, Records, Status, Text, Texts};

const STATUSES: [&str; 2] = ["success", "fail"];

const COMMON: &[Row] = &[
    ("status", Status, true, "whether the task was done"),
    ("summary", Text, true, "what happened, in a sentence or two"),
    ("artifacts", Texts, false, "the path of a file that you produced"),
    ("notes_for_next_agent", Text, false, "what the next agent should know"),
];

const COMMIT_MESSAGE: Row = ("commit_message", Text, true, "a short imperative commit subject");
const TITLE: Row = ("title", Text, true, "a one-line title");
const BODY: Row = ("body", Text, true, "the description, in Markdown");

const REVIEW_FINDING: &[Row] = &[
    ("requirement", Text, true, "one thing that was asked for"),
    ("met", Boolean, true, "whether the work does it"),
    ("evidence", Text, true, "the file and line, or the output, that shows it"),
];

const KINDS: &[(&str, &[Row])] = &[
    ("generic", &[]),
    ("plan", &[COMMIT_MESSAGE]),
    ("build", &[("changed_files", Texts, true, "the path of a file that changed"), COMMIT_MESSAGE]),
    ("scout", &[("findings", Texts, true, "one fact, with its file and line")]),
    (
        "review",
        &[
            ("approved", Boolean, true, "whether the work can be merged"),
            ("findings", Records(REVIEW_FINDING), true, "a verdict on each requirement"),
            ("blocking", Texts, false, "a problem that must be mended first, if there is any"),
        ],
    ),
    (
        "document",
        &[
            ("document_path", Text, true, "the path of the main page that you wrote"),
            ("documented_files", Texts, true, "the path of a source file that it covers"),
        ],
    ),
    (
        "brief",
        &[
            ("improved_request", Text, true, "the request, made complete and unambiguous"),
            ("constraints", Texts, false, "a limit that the work must respect"),
            ("acceptance_criteria", Texts, false, "a result that can be checked"),
        ],
    ),
    ("pr", &[TITLE, BODY]),
    ("issue", &[TITLE, BODY, ("labels", Texts, false, "a label")]),
];

/// The fields of an agent's report: those of its kind, then the agent's own.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    slots: Vec<Slot>,
}

#[derive(Clone, Debug, PartialEq)]
struct Slot {
    name: String,
    content: Content,
    is_required: bool,
    description: String,
}

/// The names of the built-in kinds, then of the user's.
pub(crate) fn kinds(definitions: &[EnvelopeDefinition]) -> Vec<String> {
    let builtin = KINDS.iter().map(|(name, _)| *name);
    let defined = definitions.iter().map(|definition| definition.name.as_str());
    let defined = defined.filter(|name| KINDS.iter().all(|(builtin, _)| builtin != name));
    builtin.chain(defined).map(str::to_owned).collect()
}

impl Envelope {
    /// The envelope of a built-in `kind` or one in `definitions`, with an agent's `custom_fields`.
    ///
    /// A field whose name is taken is left out, so that gates can rely on the built-in ones. Fails
    /// with `not_found` for an unknown kind.
    pub fn new(
        kind: &str,
        custom_fields: &[Field],
        definitions: &[EnvelopeDefinition],
    ) -> Result<Envelope> {
        let builtin = KINDS.iter().find(|(name, _)| *name == kind);
        let (rows, fields) = match (builtin, definitions.iter().find(|it| it.name == kind)) {
            (Some((_, rows)), _) => (*rows, &[][..]),
            (None, Some(definition)) => (&[][..], &definition.fields[..]),
            (None, None) => {
                return Err(Error::new(Code::NotFound, format!("there is no envelope {kind:?}"))
                    .with_hint(format!("use one of {}", choices(kinds(definitions)))));
            }
        };
        let mut envelope = Envelope::of_rows(COMMON.iter().chain(rows));
        for field in fields.iter().chain(custom_fields) {
            if !envelope.has_field(&field.name) {
                envelope.slots.push(Slot::of_field(field));
            }
        }
        Ok(envelope)
    }

    fn of_rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Envelope {
        let slots = rows.into_iter().map(|&(name, content, is_required, description)| Slot {
            name: name.to_owned(),
            content,
            is_required,
            description: description.to_owned(),
        });
        Envelope { slots: slots.collect() }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.slots.iter().any(|slot| slot.name == name)
    }

    /// A reply that [`parse`](Self::parse) accepts, a field to a line, for the prompt.
    pub fn example(&self) -> String {
        format!("{{\n  {}\n}}", self.example_members().join(",\n  "))
    }

    fn example_members(&self) -> Vec<String> {
        self.slots.iter().map(|slot| format!("{}: {}", json!(slot.name), slot.example())).collect()
    }

    /// What the example cannot show: which fields are optional, and what the others mean.
    pub(crate) fn notes(&self) -> Vec<String> {
        let described = self.slots.iter().filter(|slot| matches!(slot.content, Number | Boolean));
        let mut notes = vec![r#"`status` is "success", or "fail" if you could not do it."#.into()];
        notes.extend(described.map(|slot| format!("`{}`: {}", slot.name, slot.description)));
        let optional = self.slots.iter().filter(|slot| !slot.is_required);
        notes.push(format!("Optional: {}.", choices(optional.map(|it| format!("`{}`", it.name)))));
        notes
    }

    /// A JSON Schema for the objects that [`parse`](Self::parse) accepts.
    pub fn schema(&self) -> Value {
        let properties = self.slots.iter().map(|slot| (slot.name.clone(), slot.schema()));
        let required = self.slots.iter().filter(|slot| slot.is_required).map(|slot| &slot.name);
        json!({
            "type": "object",
            "properties": Map::from_iter(properties),
            "required": required.collect::<Vec<_>>(),
        })
    }

    /// Finds the envelope in a model's reply, among any prose and code fences, and checks it.
    ///
    /// The envelope is the last JSON object with a `status`. Unknown keys are kept. Fails with
    /// `invalid`, whose issues can be sent back to the model.
    pub fn parse(&self, reply: &str) -> Result<Value> {
        let envelope = last_report(reply).ok_or_else(|| {
            Error::new(Code::Invalid, "the reply holds no JSON object")
                .with_hint("ask the agent to end with one valid object, shaped like the example")
        })?;
        refuse_errors("the envelope", &issues_of(&envelope, |object| self.check(object)))?;
        Ok(envelope)
    }

    fn check(&self, object: &Spot) {
        for Slot { name, content, is_required, .. } in &self.slots {
            let field = if *is_required { object.required(name) } else { object.optional(name) };
            match *content {
                Status => field.one_of(&STATUSES),
                Text => field.string(),
                Number => drop(field.expect("a number", Value::as_number)),
                Boolean => field.boolean(),
                Texts => field.strings(),
                Records(rows) => field.list("a list of objects", 0, |record| {
                    record.object(|record| Envelope::of_rows(rows).check(record));
                }),
            }
        }
    }
}

impl Slot {
    fn of_field(field: &Field) -> Slot {
        let content = match field.field_type {
            FieldType::String => Text,
            FieldType::Number => Number,
            FieldType::Boolean => Boolean,
            FieldType::Strings => Texts,
        };
        let description = field.description.clone().filter(|text| !text.trim().is_empty());
        Slot {
            name: field.name.clone(),
            content,
            is_required: field.required,
            description: description.unwrap_or_else(|| field.name.replace('_', " ")),
        }
    }

    fn example(&self) -> String {
        match self.content {
            Status => json!(STATUSES[0]).to_string(),
            Text => json!(self.description).to_string(),
            Number => "0".to_owned(),
            Boolean => "true".to_owned(),
            Texts => json!([self.description]).to_string(),
            Records(rows) => {
                format!("[{{{}}}]", Envelope::of_rows(rows).example_members().join(", "))
            }
        }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.content {
            Status => json!({"type": "string", "enum": STATUSES}),
            Text => json!({"type": "string"}),
            Number => json!({"type": "number"}),
            Boolean => json!({"type": "boolean"}),
            Texts => json!({"type": "array", "items": {"type": "string"}}),
            Records(rows) => json!({"type": "array", "items": Envelope::of_rows(rows).schema()}),
        };
        schema["description"] = json!(self.description);
        schema
    }
}

/// The last object with a `status`, or else the last object, which can then be told what it lacks.
fn last_report(mut reply: &str) -> Option<Value> {
    let mut found: Option<Value> = None;
    let has_status = |object: &Value| object.get("status").is_some();
    while let Some(start) = reply.find('{') {
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        let object = values.next().and_then(Result::ok);
        reply = &reply[start + if object.is_some() { values.byte_offset() } else { 1 }..];
        if object
            .as_ref()
            .is_some_and(|it| has_status(it) || !found.as_ref().is_some_and(has_status))
        {
            found = object;
        }
    }
    found
}
