//! Parts of a record that is strict JSON: its strings, and the values at some paths.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use super::path::KeyPath;
use super::string::string_of;
use super::walk::{children, skip_string};

/// What each string means, at any depth. Keys are left out.
pub(crate) fn string_values(json: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = json;
    let strings = iter::from_fn(move || {
        let start = memchr::memchr(b'"', rest)?;
        let (before, after) = rest.split_at(skip_string(rest, start).min(rest.len()));
        rest = after;
        Some((&before[start..], after.trim_ascii_start().starts_with(b":")))
    });
    strings.filter(|(_, is_key)| !is_key).filter_map(|(string, _)| string_of(string))
}

/// `record` with only the values at `paths`, and the objects and arrays around them.
pub(crate) fn select(record: &[u8], paths: &[KeyPath]) -> Vec<u8> {
    // One pass leaves out the other members, which are most of a record's bytes.
    let mut members = Vec::with_capacity(128);
    for child in children(record) {
        if paths.iter().any(|path| path.may_start_with(&record[child.key.clone()])) {
            members.push(if members.is_empty() { b'{' } else { b',' });
            members.extend_from_slice(&record[child.key.start..child.value.end]);
        }
    }
    members.extend_from_slice(if members.is_empty() { b"{}" } else { b"}" });
    let record =
        if paths.iter().any(|it| it.plain().segments().is_empty()) { record } else { &members };
    let found = paths.iter().filter_map(|path| path.find(record));
    let starts = Vec::from_iter(found.map(<[u8]>::as_ptr));
    let mut out = Vec::with_capacity(record.len());
    write_selected(record, &starts, &mut out);
    out
}

/// No two values start at the same byte, so `starts` tells which are selected.
fn write_selected(value: &[u8], starts: &[*const u8], out: &mut Vec<u8>) {
    if starts.contains(&value.as_ptr()) {
        return out.extend_from_slice(value);
    }
    let count_in = |span: Range<usize>| {
        starts.iter().filter(|start| value[span.clone()].as_ptr_range().contains(start)).count()
    };
    let (is_array, mut left) = (value.starts_with(b"["), count_in(0..value.len()));
    out.push(if is_array { b'[' } else { b'{' });
    let (mut children, opened_at) = (children(value), out.len());
    while left > 0
        && let Some(child) = children.next()
    {
        let count = count_in(child.value.clone());
        if count == 0 && !is_array {
            continue;
        }
        out.extend((out.len() > opened_at).then_some(b','));
        out.extend(value[child.key].iter().copied().chain((!is_array).then_some(b':')));
        match count {
            // It keeps the later items at their positions.
            0 => out.extend_from_slice(b"null"),
            _ => write_selected(&value[child.value], starts, out),
        }
        left -= count;
    }
    out.push(if is_array { b']' } else { b'}' });
}
