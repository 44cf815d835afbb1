//! New YAML text, in the habits of the file that it goes into. YAML 1.1 reads it the same way.

use super::read::resolve;
use crate::text::formats::brackets::Layout;
use crate::text::formats::lines::line_start;
use crate::text::formats::scalars::{
    brackets_of, children_of, content, double_quoted, is_flat_list, needs_escape,
};
use crate::text::formats::spellings::Spellings;
use crate::text::formats::tree::{Entry, Node, Shape};
use crate::text::json::Kind;

/// The longest list of plain values that goes on one line, where the author does that.
const SHORT_LIST_BYTES: usize = 60;

/// Words that YAML 1.1 does not read as strings, in some letter case.
const RETYPED: [&str; 11] =
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "<<", "="];

/// What a file's author does the first time that there is a choice.
pub(super) struct Style<'a> {
    pub indent: usize,
    /// How far a list's dashes are indented from its key.
    pub list_indent: usize,
    pub quote: char,
    /// Whether even the strings that need no quotes have them.
    pub quotes_all: bool,
    pub flow_lists: bool,
    pub padding: &'static str,
    pub literal_blocks: bool,
    pub spellings: Option<&'a Spellings>,
}

/// A value in a block.
pub(super) struct Value {
    /// What follows its `:` or `-` on the same line.
    pub head: String,
    /// The whole lines below that.
    pub lines: String,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Style {
            indent: 2,
            list_indent: 2,
            quote: '"',
            quotes_all: false,
            flow_lists: false,
            padding: "",
            literal_blocks: true,
            spellings: None,
        }
    }
}

impl Style<'_> {
    pub fn of(text: &str, root: &Node) -> Self {
        let step = |kind| {
            root.first(&|_, entry: &Entry| {
                let Node { shape, span, .. } = &entry.value;
                let is_wanted = *shape == Shape::Block && entry.value.kind == kind;
                entry.key.as_ref().filter(|_| is_wanted)?;
                column(text, span.start).checked_sub(column(text, entry.start))
            })
        };
        let first_char = |entry: &Entry| {
            text[entry.value.span.clone()]
                .chars()
                .next()
                .filter(|_| entry.value.kind == Kind::String)
        };
        let quote = root.first(&|_, entry| first_char(entry).filter(|it| "\"'".contains(*it)));
        let plain = root.first(&|_, entry| first_char(entry).filter(|it| !"\"'|>*".contains(*it)));
        let needless = root.first(&|_, entry| {
            let raw = &text[entry.value.span.clone()];
            (entry.value.kind == Kind::String && has_needless_quotes(raw)).then_some(())
        });
        let flow_lists = root.first(&|node, entry| {
            let is_list = node.kind == Kind::Array && entry.value.shape == Shape::Leaf;
            is_list.then_some(node.shape == Shape::Bracketed)
        });
        let is_padded = root.first(&|node, _| {
            let is_flow = node.kind == Kind::Object && node.shape == Shape::Bracketed;
            is_flow.then(|| text[node.span.start..].starts_with("{ "))
        });
        let list_indent = step(Kind::Array);
        let indent = step(Kind::Object).or(list_indent).filter(|step| *step > 0).unwrap_or(2);
        Style {
            indent,
            list_indent: list_indent.unwrap_or(indent),
            quote: quote.unwrap_or('"'),
            quotes_all: needless.is_some() && plain.is_none(),
            flow_lists: flow_lists.unwrap_or(false),
            padding: if is_padded == Some(true) { " " } else { "" },
            literal_blocks: true,
            spellings: None,
        }
    }

    /// A whole file.
    pub fn document(&self, json: &str) -> String {
        match self.entries(json, 0) {
            lines if lines.is_empty() => self.flow(json, "") + "\n",
            lines => lines,
        }
    }

    fn entries(&self, json: &str, column: usize) -> String {
        let entries = children_of(json).into_iter();
        entries.map(|(key, json)| self.entry(key.as_deref(), json, column, "")).collect()
    }

    /// The lines of a member, or of an item if there is no `key`.
    pub fn entry(&self, key: Option<&str>, json: &str, column: usize, like: &str) -> String {
        let (margin, Value { head, lines }) =
            (" ".repeat(column), self.value(json, column, key.is_none(), like));
        match key.map(|key| self.key(key, false)) {
            Some(key) if head.is_empty() => format!("{margin}{key}:\n{lines}"),
            Some(key) => format!("{margin}{key}: {head}\n{lines}"),
            None if head.is_empty() => format!("{margin}- {}", lines.trim_start_matches(' ')),
            None => format!("{margin}- {head}\n{lines}"),
        }
    }

    /// The value of an entry that starts at `column`. A string is quoted as the value `like` is.
    pub fn value(&self, json: &str, column: usize, is_item: bool, like: &str) -> Value {
        let inner = |step| column + if is_item { 2 } else { step };
        let inline = |head| Value { head, lines: String::new() };
        let is_short = || self.flow_lists && json.len() <= SHORT_LIST_BYTES && is_flat_list(json);
        match Kind::of(json.as_bytes()) {
            _ if let Some(spelling) = self.spelling(json) => inline(spelling),
            Kind::String => {
                let text = content(json);
                let literal = self.literal(&text, inner(self.indent));
                literal.unwrap_or_else(|| inline(self.string(&text, like, false)))
            }
            kind @ (Kind::Object | Kind::Array) if json.len() > 2 && !is_short() => {
                let step = if kind == Kind::Array { self.list_indent } else { self.indent };
                Value { head: String::new(), lines: self.entries(json, inner(step)) }
            }
            _ => inline(self.flow(json, like)),
        }
    }

    /// A value on one line, which may stand between brackets.
    pub fn flow(&self, json: &str, like: &str) -> String {
        let Some(brackets) = brackets_of(json) else {
            return match Kind::of(json.as_bytes()) {
                _ if let Some(spelling) = self.spelling(json) => spelling,
                Kind::String => self.string(&content(json), like, true),
                Kind::Number => number(json),
                _ => json.to_owned(),
            };
        };
        let entries = children_of(json).into_iter();
        let entries = entries.map(|(key, json)| self.flow_entry(key.as_deref(), json, ""));
        self.layout(json.starts_with('{')).enclose(brackets, &entries.collect::<Vec<_>>())
    }

    pub fn flow_entry(&self, key: Option<&str>, json: &str, like: &str) -> String {
        key.map(|key| self.key(key, true) + ": ").unwrap_or_default() + &self.flow(json, like)
    }

    pub fn layout(&self, is_mapping: bool) -> Layout {
        Layout::inline(if is_mapping { self.padding } else { "" })
    }

    fn spelling(&self, json: &str) -> Option<String> {
        self.spellings?.get(json)
    }

    fn key(&self, key: &str, in_flow: bool) -> String {
        if can_be_plain(key, in_flow) { key.to_owned() } else { quoted(key, self.quote) }
    }

    fn string(&self, text: &str, like: &str, in_flow: bool) -> String {
        match like.chars().next() {
            Some(quote @ ('"' | '\'')) => quoted(text, quote),
            _ if self.quotes_all => quoted(text, self.quote),
            _ => self.key(text, in_flow),
        }
    }

    /// Text of several lines as a literal block, unless that would need more than a `-` to say it.
    fn literal(&self, text: &str, column: usize) -> Option<Value> {
        let body = text.strip_suffix('\n').unwrap_or(text);
        let fits = text.contains('\n')
            && body.starts_with(|it: char| !it.is_whitespace())
            && body.ends_with(|it: char| !it.is_whitespace())
            && !body.contains(|it| it != '\n' && it != '\t' && needs_escape(it));
        let line = |line: &str| " ".repeat(if line.is_empty() { 0 } else { column }) + line + "\n";
        (fits && self.literal_blocks).then(|| Value {
            head: if body.len() == text.len() { "|-" } else { "|" }.to_owned(),
            lines: body.split('\n').map(line).collect(),
        })
    }
}

pub(super) fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

/// Whether the scalar `raw` has quotes only because its author likes them.
pub(super) fn has_needless_quotes(raw: &str) -> bool {
    let inside = raw.strip_prefix(['"', '\'']).and_then(|it| it.strip_suffix(['"', '\'']));
    inside.is_some_and(|inside| can_be_plain(inside, true))
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let is_option =
        text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphabetic);
    let starts_well = text.starts_with(|it: char| !"-?:,[]{}#&*!|>'\"%@`".contains(it));
    (starts_well || is_option)
        && !text.starts_with("---")
        && text.trim() == text
        && !text.ends_with(':')
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && !(in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']))
        && resolve(text).is_none()
        && !is_retyped(text)
}

/// Whether YAML 1.1 could read `text` as a boolean, a number in any base, or a date.
pub(super) fn is_retyped(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let only = |text: &str, allowed: &str| {
        text.chars().all(|it| it.is_ascii_digit() || allowed.contains(it))
    };
    let is_number = match unsigned.as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => {
            only(&unsigned[2..], "abcdefABCDEF_")
        }
        [b'0'..=b'9' | b'.', ..] => only(unsigned, "_.,:+-eE"),
        _ => false,
    };
    let is_date = text
        .split_once('-')
        .is_some_and(|(year, rest)| year.len() == 4 && only(year, "") && only(rest, "-:.+ TtZ"));
    is_number
        || is_date
        || text.starts_with("...")
        || [".inf", ".nan"].iter().any(|word| unsigned.eq_ignore_ascii_case(word))
        || RETYPED.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn quoted(text: &str, quote: char) -> String {
    if quote == '"' || text.contains(needs_escape) {
        return double_quoted(text);
    }
    format!("'{}'", text.replace('\'', "''"))
}

/// YAML 1.1 knows an exponent only after a point, and with a sign.
fn number(json: &str) -> String {
    let Some((mantissa, exponent)) = json.split_once(['e', 'E']) else { return json.to_owned() };
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}
