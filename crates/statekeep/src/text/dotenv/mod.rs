//! The text of `.env` files: reading it, expanding its references and editing it.
//!
//! Nothing here touches a file. A [`Sheet`] is one file's assignments; [`settle`] then works out
//! the values that refer to others, across any number of sheets.

mod bun;
mod bytes;
mod edit;
mod note;
mod references;
mod settle;
mod sheet;
mod simple;
mod standard;
mod values;

pub(crate) use bun::Bun;
pub(crate) use edit::{Editor, check_key};
pub(crate) use note::Remark;
pub(crate) use settle::{Tier, Visibility, settle};
pub(crate) use sheet::{Entry, Sheet};

use crate::error::Result;

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dialect {
    pub grammar: Grammar,
    pub duplicates: Duplicates,
    pub expand: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grammar {
    #[default]
    Standard,
    Simple,
}

/// Which of a key's assignments in one file counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Duplicates {
    #[default]
    Last,
    First,
}

/// What a key with an old prefix does to the key with the new one, within one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Aliasing {
    #[default]
    Override,
    /// It sets the new key only if the file does not.
    Fallback,
    Off,
}

/// Reads a file's assignments, leaving references for [`settle`]. A bad line costs only itself.
pub(crate) fn scan(file: &[u8], dialect: Dialect) -> Sheet {
    let (text, encoding) = bytes::decode(file);
    let text = bytes::blot_nul_lines(&text);
    let mut sheet = Sheet::new(dialect, text.len());
    if encoding.is_utf16() {
        sheet.note(Remark::Utf16, 1, None);
    }
    match dialect.grammar {
        Grammar::Standard => standard::scan(&text, &mut sheet),
        Grammar::Simple => simple::scan(&text, &mut sheet),
    }
    sheet
}

/// Reads one file on its own. Fails only if expansion passes a limit.
pub(crate) fn parse(file: &[u8], dialect: Dialect) -> Result<Sheet> {
    let mut sheet = scan(file, dialect);
    settle(&mut [Tier::File(&mut sheet)], &settle::Open).map_err(|(_, error)| error)?;
    Ok(sheet)
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

/// The length of the key that `text` starts with, which is 0 if there is none.
fn key_len(text: &[u8]) -> usize {
    match text.first() {
        Some(b'.' | b'-') => 0,
        _ => text.iter().position(|&byte| !is_key_byte(byte)).unwrap_or(text.len()),
    }
}

pub(crate) fn is_key(text: &str) -> bool {
    !text.is_empty() && key_len(text.as_bytes()) == text.len()
}
