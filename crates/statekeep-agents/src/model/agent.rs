//! Items of `roster.json` and `envelopes.json`.

use serde::{Deserialize, Serialize};

use super::{Other, ReasoningEffort};

/// A role that a model plays in a pipeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Agent {
    /// Its key in the roster.
    pub name: String,
    /// What it is for, in a sentence.
    pub purpose: String,
    /// The model that plays it.
    pub model: String,
    /// How long the model thinks.
    pub reasoning_effort: ReasoningEffort,
    /// The kind of report that it ends with, unless a phase names another.
    pub envelope: String,
    /// The patterns that it may write to. `None` allows anything, so a file must spell it out.
    #[serde(deserialize_with = "Option::deserialize")]
    pub writes: Option<Vec<String>>,
    /// Such as `#4f8cff`.
    pub color: String,
    /// The name of its icon.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emblem: Option<String>,
    /// Whether a release shipped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<bool>,
    /// What its reports hold besides the fields of their kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub custom_fields: Vec<Field>,
    /// The only tools that it gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Tools that it does not get.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled_tools: Option<Vec<String>>,
    /// Its standing instructions, with `{{tokens}}`.
    pub system_prompt: String,
    /// Its task, with `{{tokens}}`.
    pub user_prompt: String,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

impl Agent {
    /// An agent that may write nothing. It needs a purpose and both prompts before it is saved.
    pub fn new(name: &str, model: &str) -> Agent {
        Agent {
            name: name.to_owned(),
            purpose: String::new(),
            model: model.to_owned(),
            reasoning_effort: ReasoningEffort::default(),
            envelope: "generic".to_owned(),
            writes: Some(Vec::new()),
            color: "#8a94a6".to_owned(),
            emblem: None,
            builtin: None,
            custom_fields: Vec::new(),
            tools: None,
            disabled_tools: None,
            system_prompt: String::new(),
            user_prompt: String::new(),
            other: Other::new(),
        }
    }
}

/// A field that a user adds to an envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// In snake_case.
    pub name: String,
    /// What it holds.
    #[serde(rename = "type")]
    pub field_type: FieldType,
    /// Whether a reply without it is refused.
    pub required: bool,
    /// What the model is told to put there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

impl Field {
    /// A field that every reply must have.
    pub fn new(name: &str, field_type: FieldType) -> Field {
        let name = name.to_owned();
        Field { name, field_type, required: true, description: None, other: Other::new() }
    }
}

words! {
    /// What a [`Field`] holds.
    FieldType { #[default] String "string" Number "number" Boolean "boolean" Strings "string[]" }
}

/// A kind of envelope that the user defined in `envelopes.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EnvelopeDefinition {
    /// What agents and phases call it.
    pub name: String,
    /// What it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What it holds after the fields that all envelopes have.
    pub fields: Vec<Field>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}
