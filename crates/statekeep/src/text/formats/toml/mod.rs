//! TOML. `toml_edit` parses it and reports the spans. Its printer would reorder dotted keys and
//! change line ends, so edits are spliced into the text.

mod edit;
mod limits;
mod read;
mod write;

use super::tree::{Node, Tree};
use super::{Grammar, Job};
use crate::error::Result;
use crate::text::json::Kind;

pub(super) struct Toml;

impl Grammar for Toml {
    fn parse(&self, text: &str) -> Result<Tree> {
        read::parse(text)
    }

    fn objection(&self, json: &str, is_root: bool) -> Option<(&'static str, &'static str)> {
        let fits = || match json.contains(['.', 'e', 'E']) {
            true => json.parse::<f64>().is_ok_and(f64::is_finite),
            false => json.parse::<i64>().is_ok(),
        };
        match Kind::of(json.as_bytes()) {
            Kind::Object => None,
            _ if is_root => Some(("a TOML file is a table", "put the value under a key")),
            Kind::Null => Some(("TOML has no null", "unset the key, or give it another value")),
            Kind::Number if !fits() => {
                Some(("TOML's numbers have 64 bits", "store this number as a string"))
            }
            _ => None,
        }
    }

    fn write(&self, json: &str) -> String {
        let text = write::Style::default().table(&[], json, false);
        text.trim_start_matches('\n').to_owned()
    }

    fn special_spelling(&self, text: &str, node: &Node) -> Option<String> {
        let raw = &text[node.span.clone()];
        (node.kind == Kind::String && !raw.starts_with(['"', '\''])).then(|| raw.to_owned())
    }

    fn edit(&self, job: &Job) -> String {
        edit::apply(job)
    }
}
