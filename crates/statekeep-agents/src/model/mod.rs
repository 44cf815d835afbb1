//! The kit's files as Rust types. Each keeps the keys that it does not know in `other`.

/// Declares an enum of words, with the list of them that the rules check against.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident $word:literal)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$each])* #[doc = concat!("`", $word, "`")] #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every word that a file may hold.
            pub const WORDS: &[&str] = &[$($word,)*];

            /// The word in the file.
            pub fn as_str(self) -> &'static str {
                match self {
                    $($name::$variant => $word,)*
                }
            }
        }
    };
}

mod agent;
mod pipeline;
mod project;
mod settings;

pub use agent::{Agent, EnvelopeDefinition, Field, FieldType};
pub use pipeline::{
    Acceptance, AcceptanceKind, BuiltinCommand, Flag, GATES, Gate, Phase, PhaseCommand, PhaseKind,
    Pipeline, Prompt,
};
pub use project::{Command, MergePolicy, Project};
use serde::de::{Deserialize, Deserializer, Error};
pub use settings::{Appearance, Autonomy, Notifications, ReasoningEffort, Settings};

/// The keys that a type does not know.
type Other = serde_json::Map<String, serde_json::Value>;

/// Reads a whole number however it is spelled, since JavaScript does not tell `2.0` from `2`.
fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    optional_whole(deserializer)?.ok_or_else(|| D::Error::custom("expected a whole number"))
}

fn optional_whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(number) if number < 0.0 || number.fract() != 0.0 => {
            Err(D::Error::custom("expected a whole number"))
        }
        number => Ok(number.map(|number| number as u64)),
    }
}
