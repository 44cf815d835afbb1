//! `${NAME}` and its forms, within one value.

use std::collections::HashMap;
use std::ops::Range;

use super::note::Remark;
use crate::error::{Code, Error, Result};

/// Stands for a `$` that starts nothing. No value can hold a NUL of its own.
pub(super) const ESCAPED_DOLLAR: char = '\0';

const MAX_VALUE_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 128;

/// What came of one value.
#[derive(Default)]
pub(super) struct Expansion {
    pub text: String,
    /// Each kind once.
    pub remarks: Vec<Remark>,
}

struct Expander<'a, F> {
    template: &'a str,
    /// The `}` of each `${` that has one, by offset. One pass finds them all.
    closers: HashMap<usize, usize>,
    last_parenthesis: Option<usize>,
    expand: bool,
    lookup: F,
    done: Expansion,
}

struct Reference<'a> {
    name: &'a str,
    /// Written with a `:`, so that an empty value counts as unset.
    colon: bool,
    /// `-`, `+` or `?`, and the text after it.
    operation: Option<(u8, Range<usize>)>,
}

/// Substitutes the references in `template`, or with `expand` off only remarks on them.
///
/// Fails if the result is too large or the references are nested too deep.
pub(super) fn expand<'v>(
    template: &str,
    expand: bool,
    lookup: impl FnMut(&str) -> Option<&'v str>,
) -> Result<Expansion> {
    let mut expander = Expander {
        template,
        closers: closers_in(template),
        last_parenthesis: template.rfind(')'),
        expand,
        lookup,
        done: Expansion::default(),
    };
    expander.copy(0..template.len(), 0)?;
    let Expansion { text, remarks } = expander.done;
    Ok(Expansion { text: text.replace(ESCAPED_DOLLAR, "$"), remarks })
}

/// Plain braces count inside a reference, so that a default may be a JSON object.
fn closers_in(template: &str) -> HashMap<usize, usize> {
    let (mut open, mut closers) = (Vec::new(), HashMap::new());
    for at in memchr::memchr2_iter(b'{', b'}', template.as_bytes()) {
        if template.as_bytes()[at] == b'}' {
            closers.extend(open.pop().flatten().map(|dollar| (dollar, at)));
        } else {
            open.push(template[..at].ends_with('$').then(|| at - 1));
        }
    }
    closers
}

fn name_len(text: &str, dots: bool) -> usize {
    let is_part =
        |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || dots && *byte == b'.';
    text.bytes().take_while(is_part).count()
}

impl<'a, 'v, F: FnMut(&str) -> Option<&'v str>> Expander<'a, F> {
    fn remark(&mut self, remark: Remark) {
        if !self.done.remarks.contains(&remark) {
            self.done.remarks.push(remark);
        }
    }

    fn copy(&mut self, range: Range<usize>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Error::new(Code::TooDeep, "references are nested more than 128 deep")
                .with_hint("build the value in steps, over several keys"));
        }
        let (template, mut at) = (&self.template[..range.end], range.start);
        while let Some(dollar) = template[at..].find('$').map(|step| at + step) {
            self.done.text.push_str(&template[at..dollar]);
            at = match template.as_bytes().get(dollar + 1) {
                Some(b'{') => self.braced(dollar, depth)?,
                Some(b'$') => self.keep(dollar..dollar + 2),
                _ => {
                    self.remark_on_bare(dollar);
                    self.keep(dollar..dollar + 1)
                }
            };
        }
        self.done.text.push_str(&template[at..]);
        Ok(())
    }

    fn keep(&mut self, range: Range<usize>) -> usize {
        self.done.text.push_str(&self.template[range.clone()]);
        range.end
    }

    /// Most bare dollars are in passwords and hashes, so only likely references get a remark.
    fn remark_on_bare(&mut self, dollar: usize) {
        let (before, after) = (&self.template[..dollar], &self.template[dollar + 1..]);
        if before.ends_with('\\') {
            return;
        }
        if after.starts_with('(') && self.last_parenthesis > Some(dollar) {
            return self.remark(Remark::Command);
        }
        let (name, rest) = after.split_at(name_len(after, false));
        let is_conventional = name.starts_with(|c: char| c.is_ascii_uppercase())
            && !name.contains(|c: char| c.is_ascii_lowercase())
            && !before.ends_with(char::is_alphanumeric)
            && (rest.starts_with(['/', '\\']) || name.contains('_'));
        if !name.is_empty() && ((self.lookup)(name).is_some() || is_conventional) {
            self.remark(Remark::BareReference);
        }
    }

    /// Deals with the `${` at `dollar`, and gives the offset to go on from.
    fn braced(&mut self, dollar: usize, depth: usize) -> Result<usize> {
        let close = self.closers.get(&dollar).copied();
        let end = close.map_or(dollar + 2, |close| close + 1);
        let Some(reference) = close.and_then(|close| self.reference(dollar + 2..close)) else {
            if self.expand {
                self.remark(Remark::BadReference);
            }
            return Ok(self.keep(dollar..end));
        };
        let found = (self.lookup)(reference.name);
        if !self.expand {
            self.remark(Remark::NotExpanded);
            return Ok(self.keep(dollar..end));
        }
        match (found.filter(|value| !(reference.colon && value.is_empty())), reference.operation) {
            (None, None) => self.remark(Remark::Undefined),
            (None, Some((b'?', _))) => self.remark(Remark::Required),
            (None, Some((b'-', text))) | (Some(_), Some((b'+', text))) => {
                self.copy(text, depth + 1)?
            }
            (None, Some(_)) => {}
            (Some(value), _) if self.done.text.len() + value.len() > MAX_VALUE_BYTES => {
                return Err(Error::new(Code::TooLarge, "the value expands to more than 1 MiB")
                    .with_hint("keep large values in a file, and put its path here"));
            }
            (Some(value), _) => self.done.text.push_str(value),
        }
        Ok(end)
    }

    fn reference(&mut self, inside: Range<usize>) -> Option<Reference<'a>> {
        let text = &self.template[inside.clone()];
        let (name, rest) = text.split_at(name_len(text, true));
        // `${1}` and `${user.name}` are more often another language's, unless we have such a key.
        let is_usual = !name.contains('.') && name.starts_with(|c: char| !c.is_ascii_digit());
        if !is_usual && (name.is_empty() || (self.lookup)(name).is_none()) {
            return None;
        }
        let (colon, rest) = rest.strip_prefix(':').map_or((false, rest), |rest| (true, rest));
        let operation = match rest.as_bytes() {
            [] if !colon => None,
            [sign @ (b'-' | b'+' | b'?'), text @ ..] => {
                Some((*sign, inside.end - text.len()..inside.end))
            }
            _ => return None,
        };
        Some(Reference { name, colon, operation })
    }
}
