//! New TOML text, in the habits of the file that it goes into.

use toml_edit::Datetime;

use crate::text::formats::brackets::{Layout, margin_at};
use crate::text::formats::scalars::{
    brackets_of, children_of, content, double_quoted, needs_escape,
};
use crate::text::formats::spellings::Spellings;
use crate::text::formats::tree::{Node, Shape};
use crate::text::json::{self, Kind};

/// An array that would be longer than this gets a line for each item.
const LIST_BYTES: usize = 72;

/// What a file's author does the first time that there is a choice.
pub(super) struct Style<'a> {
    equals: &'a str,
    pub padding: &'a str,
    indent: &'a str,
    prefers_literals: bool,
    spellings: Option<&'a Spellings>,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Style {
            equals: " = ",
            padding: " ",
            indent: "    ",
            prefers_literals: false,
            spellings: None,
        }
    }
}

impl<'a> Style<'a> {
    pub fn of(text: &'a str, root: &Node, spellings: &'a Spellings) -> Style<'a> {
        let opening = |node: &Node, kind| {
            let is_wanted = node.shape == Shape::Bracketed && node.kind == kind;
            text.get(node.span.start + 1..node.entries.first().filter(|_| is_wanted)?.start)
        };
        let equals = root.first(&|_, entry| {
            let before = text.get(entry.start..entry.value.span.start)?;
            [" = ", "="].into_iter().find(|equals| before.ends_with(equals))
        });
        let padding = root.first(&|_, entry| {
            opening(&entry.value, Kind::Object).filter(|it| ["", " "].contains(it))
        });
        let indent = root.first(&|_, entry| {
            let (_, margin) = opening(&entry.value, Kind::Array)?.rsplit_once('\n')?;
            margin.strip_prefix(margin_at(text, entry.start)?)
        });
        let prefers_literals = root.first(&|_, entry| {
            let raw = &text[entry.value.span.clone()];
            let is_free = entry.value.shape == Shape::Leaf && raw.starts_with(['"', '\'']);
            let has_choice = is_free && !raw[1..raw.len() - 1].contains(['"', '\'', '\\']);
            has_choice.then(|| raw.starts_with('\''))
        });
        let usual = Style::default();
        Style {
            equals: equals.unwrap_or(usual.equals),
            padding: padding.unwrap_or(usual.padding),
            indent: indent.unwrap_or(usual.indent),
            prefers_literals: prefers_literals.unwrap_or(false),
            spellings: Some(spellings),
        }
    }

    /// The table or array of tables `json`, under headers that each follow a blank line.
    pub fn sections(&self, path: &[&str], json: &str) -> String {
        match json.starts_with('[') {
            true => json::items(json).iter().map(|item| self.table(path, item, true)).collect(),
            false => self.table(path, json, false),
        }
    }

    /// One table and those inside it. With `is_item`, it is one of an array of tables.
    pub fn table(&self, path: &[&str], json: &str, is_item: bool) -> String {
        let members = json::members(json);
        let (tables, pairs): (Vec<_>, Vec<_>) = members.iter().partition(|it| fits_sections(it.1));
        let mut text = match is_item {
            true => format!("\n[[{}]]\n", dotted(path)),
            false if path.is_empty() || (pairs.is_empty() && !tables.is_empty()) => String::new(),
            false => format!("\n[{}]\n", dotted(path)),
        };
        text.extend(pairs.iter().map(|(key, json)| self.pair(&[key], json, Some("")) + "\n"));
        text.extend(tables.iter().map(|(key, json)| self.sections(&[path, &[key]].concat(), json)));
        text
    }

    pub fn pair(&self, key: &[&str], json: &str, margin: Option<&str>) -> String {
        dotted(key) + self.equals + &self.value(json, "", margin)
    }

    /// An inline value, spelled as the value `like` is if it can be. Without a `margin`, it is
    /// written on one line.
    pub fn value(&self, json: &str, like: &str, margin: Option<&str>) -> String {
        if let Some(date) = self.spellings.and_then(|spellings| spellings.get(json)) {
            return date;
        }
        let Some(brackets) = brackets_of(json) else {
            let is_string = json.starts_with('"');
            return if is_string { self.string(&content(json), like, margin) } else { json.into() };
        };
        let write = |(key, json): (Option<std::borrow::Cow<str>>, &str)| match key {
            Some(key) => self.pair(&[&key], json, None),
            None => self.value(json, "", None),
        };
        let layout = match margin {
            _ if json.starts_with('{') => Layout::inline(self.padding),
            Some(margin) if json.len() > LIST_BYTES => Layout {
                opening: format!("\n{margin}{}", self.indent),
                closing: format!("\n{margin}"),
                trailing_comma: true,
            },
            _ => Layout::inline(""),
        };
        layout.enclose(brackets, &children_of(json).into_iter().map(write).collect::<Vec<_>>())
    }

    fn string(&self, text: &str, like: &str, margin: Option<&str>) -> String {
        if is_date(like) && is_date(text) {
            return text.to_owned();
        }
        let wants_literal = like.starts_with('\'')
            || (!like.starts_with('"') && (self.prefers_literals || text.contains(['\\', '"'])));
        let is_literal =
            wants_literal && !text.contains(|it| it == '\'' || (it != '\n' && needs_escape(it)));
        match (text.contains('\n'), margin) {
            (false, _) if is_literal => format!("'{text}'"),
            (true, Some(_)) if is_literal => format!("'''\n{text}'''"),
            (true, Some(_)) => {
                let lines = text.split('\n').map(double_quoted);
                let lines: Vec<_> = lines.map(|line| line[1..line.len() - 1].to_owned()).collect();
                format!("\"\"\"\n{}\"\"\"", lines.join("\n"))
            }
            _ => double_quoted(text),
        }
    }
}

/// TOML 1.0 wants the seconds of a time, which 1.1 may leave out.
fn is_date(text: &str) -> bool {
    let has_seconds = text.find(':').is_none_or(|at| text.as_bytes().get(at + 3) == Some(&b':'));
    has_seconds && text.parse::<Datetime>().is_ok()
}

/// Whether `json` is an object, or an array of some objects and nothing else.
pub(super) fn fits_sections(json: &str) -> bool {
    json.starts_with('{')
        || (json.starts_with("[{") && json::items(json).iter().all(|item| item.starts_with('{')))
}

pub(super) fn dotted(path: &[&str]) -> String {
    let is_bare = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    let key = |key: &&str| match !key.is_empty() && key.chars().all(is_bare) {
        true => (*key).to_owned(),
        false => double_quoted(key),
    };
    path.iter().map(key).collect::<Vec<_>>().join(".")
}
