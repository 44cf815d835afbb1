//! A value of a manifest that knows its place, so that each error can name it.

use super::globs;
use crate::error::{Error, Issue, Result};
use crate::text::diff::similarity;
use crate::text::json::{self, Kind, Pointer};

#[derive(Clone)]
pub(super) struct Node<'a> {
    /// Compact, strict JSON.
    pub json: &'a str,
    at: Pointer,
}

/// An object whose keys are all known.
pub(super) struct Object<'a>(Vec<(String, Node<'a>)>);

impl<'a> Node<'a> {
    pub fn root(json: &'a str) -> Node<'a> {
        Node { json, at: Pointer::root() }
    }

    pub fn refuse(&self, fault: impl AsRef<str>, hint: impl Into<String>) -> Error {
        let (place, fault) = (self.at.to_string(), fault.as_ref());
        let at = if self.at.is_root() { String::new() } else { format!(" at {place}") };
        Error::invalid(format!("the manifest is invalid{at}: {fault}"))
            .with_issues(vec![Issue::error(place, fault)])
            .with_hint(hint)
    }

    /// Gives this place to an error that came from elsewhere.
    pub fn adopt<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.refuse(error.message(), error.hint().unwrap_or("correct it")))
    }

    pub fn kind(&self) -> Kind {
        Kind::of(self.json.as_bytes())
    }

    pub fn expect(&self, kind: Kind) -> Result<&'a str> {
        if self.kind() == kind {
            return Ok(self.json);
        }
        let (wanted, found) = (kind.name(), self.kind().name());
        Err(self.refuse(format!("expected {wanted}, found {found}"), format!("write {wanted}")))
    }

    pub fn entries(&self) -> Result<Vec<(String, Node<'a>)>> {
        let members = json::members(self.expect(Kind::Object)?).into_iter();
        Ok(members
            .map(|(key, json)| (key.to_string(), Node { json, at: self.at.child(key) }))
            .collect())
    }

    pub fn object(&self, known: &[&str]) -> Result<Object<'a>> {
        let entries = self.entries()?;
        match entries.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, node)) => {
                Err(node.refuse(format!("unknown key {key:?}"), suggest(key, known)))
            }
            None => Ok(Object(entries)),
        }
    }

    pub fn items(&self) -> Result<Vec<Node<'a>>> {
        let items = json::items(self.expect(Kind::Array)?).into_iter().enumerate();
        Ok(items.map(|(index, json)| Node { json, at: self.at.child(index.to_string()) }).collect())
    }

    pub fn list<T>(&self, read: impl Fn(&Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.items()?.iter().map(read).collect()
    }

    pub fn boolean(&self) -> Result<bool> {
        Ok(self.expect(Kind::Bool)? == "true")
    }

    pub fn number(&self) -> Result<f64> {
        Ok(self.expect(Kind::Number)?.parse().unwrap_or(f64::NAN))
    }

    pub fn string(&self) -> Result<String> {
        Ok(json::string_of(self.expect(Kind::String)?.as_bytes()).unwrap_or_default().into_owned())
    }

    /// A string that is not empty.
    pub fn word(&self) -> Result<String> {
        let text = self.string()?;
        if text.is_empty() {
            return Err(self.refuse("the string is empty", "fill it in, or leave it out"));
        }
        Ok(text)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string()?;
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        (choices.iter().find(|(name, _)| *name == given).map(|(_, value)| *value))
            .ok_or_else(|| self.refuse(format!("unknown value {given:?}"), suggest(&given, &names)))
    }

    pub fn glob(&self) -> Result<String> {
        let pattern = self.word()?;
        self.check_glob(&pattern).map(|()| pattern)
    }

    pub fn check_glob(&self, pattern: &str) -> Result<()> {
        globs::parse(pattern, false).map(drop).map_err(|error| {
            let fault = format!("{pattern:?} is no glob: {}", error.kind());
            self.refuse(fault, "use a pattern such as \"chats/*\"; a `\\` escapes a character")
        })
    }
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.read(key, Node::boolean)?.unwrap_or(false))
    }

    pub fn list<T>(&self, key: &str, read: impl Fn(&Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        Ok(self.read(key, |node| node.list(read))?.unwrap_or_default())
    }

    /// The first choice is the default.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        Ok(self.read(key, |node| node.choice(choices))?.unwrap_or(choices[0].1))
    }
}

/// A hint that names the known word nearest to `given`, and then all of them.
pub(crate) fn suggest(given: &str, known: &[&str]) -> String {
    let all = known.iter().map(|word| format!("{word:?}")).collect::<Vec<_>>().join(", ");
    let given: String = given.chars().take(64).collect::<String>().to_lowercase();
    let scored = known.iter().map(|word| (similarity(&given, word), word));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))) {
        Some((score, nearest)) if score >= 0.5 && known.len() > 1 => {
            format!("did you mean {nearest:?}? The choices are {all}")
        }
        _ => format!("the choices are {all}"),
    }
}
