//! Merging a document's file: the value by path, and the comments and layout by lines.

use super::value::{self, Clash, Rules, Versions};
use super::{comments, text};
use crate::error::Result;
use crate::text::Format;
use crate::text::encoding::{Encoding, decode_text};
use crate::text::json::{self, Pointer, Text};

/// How a document's file is read.
#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub format: Format,
    /// The file is a collection's list.
    pub is_list: bool,
}

/// What both sides started from. Its parts are only compared, and none reaches the result.
#[derive(Default)]
pub(crate) struct Base<'a> {
    /// Compact JSON.
    pub value: Option<&'a str>,
    pub text: &'a str,
}

impl Syntax {
    pub fn read(self, bytes: &[u8]) -> Result<Text> {
        let text = Text::decode_as(self.format, bytes)?;
        Ok(if self.is_list { text.into_list() } else { text })
    }

    pub(super) fn holds(self, file: &str, value: &str) -> bool {
        self.read(file.as_bytes())
            .is_ok_and(|text| json::equal(text.compact().as_bytes(), value.as_bytes()))
    }
}

/// Gives the file in their encoding. It fails if a file is malformed, or cannot hold the value.
pub(crate) fn merge(
    syntax: Syntax,
    base: &Base,
    [mine, theirs]: [&[u8]; 2],
    rules: &Rules,
) -> Result<(Vec<u8>, Vec<Clash>)> {
    let (my_value, their_value) = (syntax.read(mine)?.compact(), syntax.read(theirs)?.compact());
    let versions = Versions { base: base.value, mine: Some(&my_value), theirs: Some(&their_value) };
    let (value, clashes) = value::merge(versions, rules);
    Ok((lay_out(syntax, base.text, [mine, theirs], &value)?, clashes))
}

/// A file that holds `value`, with the comments and layout that either side has given `base`.
pub(crate) fn lay_out(
    syntax: Syntax,
    base: &str,
    [mine, theirs]: [&[u8]; 2],
    value: &str,
) -> Result<Vec<u8>> {
    let (my_text, their_text) = (decode_text(mine)?, decode_text(theirs)?);
    let assign = |mut text: Text| {
        text.set(&Pointer::root(), value)?;
        text.encode().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    // Lines can merge cleanly into bad syntax, or give one key twice.
    let (lines, _) = text::yielding(base, &my_text, &their_text);
    let merged = syntax.read(lines.as_bytes()).ok().filter(|text| !text.repeats_keys());
    let file = match merged.and_then(|text| assign(text).ok()) {
        Some(file) => file,
        None => assign(syntax.read(their_text.as_bytes())?)?,
    };
    let file = comments::carry(syntax.format, base, &my_text, file, |it| syntax.holds(it, value));
    Ok(Encoding::of(theirs).encode(file))
}
