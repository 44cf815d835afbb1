//! Writing a typed value for a format that has no null, where a key whose value is `None` is left out.

use std::io;

use serde::Serialize;
use serde_json::ser::Formatter;

use super::finite::nulls_of;
use super::string::quote;
use super::syntax::normalize;
use super::typed::to_string;
use super::walk::{items, members};
use crate::error::Result;

/// Stands for a `None` until its key is taken out. It is a number that no serializer writes.
const NONE: &str = "-0.0E-0000";

/// `value` as compact JSON. `None` if the value itself is `None`.
///
/// Any other null stays: `Value::Null`, `()`, and a `None` that is an item of a list.
pub(crate) fn without_none<T: Serialize + ?Sized>(value: &T) -> Result<Option<String>> {
    let json = normalize(&to_string(value)?)?;
    let are_none =
        if json.contains("null") { nulls_of(value).unwrap_or_default() } else { Vec::new() };
    let mut marked = Vec::new();
    let mut serializer =
        serde_json::Serializer::with_formatter(&mut marked, Marker(are_none.iter()));
    if !are_none.contains(&true) || value.serialize(&mut serializer).is_err() {
        return Ok(Some(json));
    }
    let marked = normalize(&String::from_utf8_lossy(&marked))?;
    Ok((marked != NONE).then(|| stripped(&marked)))
}

/// Has, for each null that is still to be written, whether it is a `None`.
struct Marker<'a>(std::slice::Iter<'a, bool>);

impl Formatter for Marker<'_> {
    fn write_null<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(if self.0.next() == Some(&true) { NONE } else { "null" }.as_bytes())
    }
}

fn stripped(json: &str) -> String {
    match json.as_bytes().first() {
        Some(b'{') => {
            let kept = members(json).into_iter().filter(|(_, value)| *value != NONE);
            let kept: Vec<_> =
                kept.map(|(key, value)| quote(&key) + ":" + &stripped(value)).collect();
            format!("{{{}}}", kept.join(","))
        }
        Some(b'[') => {
            format!("[{}]", items(json).into_iter().map(stripped).collect::<Vec<_>>().join(","))
        }
        _ => if json == NONE { "null" } else { json }.to_owned(),
    }
}
