//! The encodings that editors save JSON in.

use std::borrow::Cow;

use super::MAX_DOCUMENT_BYTES;
use crate::error::{Code, Error, Result};

const BOM: &str = "\u{feff}";

/// How a file spells its characters. UTF-16 is only known by its byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    /// The encoding of `bytes`, and their text without its byte order mark.
    pub fn decode(bytes: &[u8]) -> Result<(Encoding, Cow<'_, str>)> {
        check_size(bytes.len())?;
        match bytes {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                Err(refusal("the text is UTF-32, which is not supported", ""))
            }
            [0xff, 0xfe, rest @ ..] => decode_utf16(rest, false),
            [0xfe, 0xff, rest @ ..] => decode_utf16(rest, true),
            [0xef, 0xbb, 0xbf, rest @ ..] => Ok((Encoding::Utf8WithBom, decode_utf8(rest)?.into())),
            _ => Ok((Encoding::Utf8, decode_utf8(bytes)?.into())),
        }
    }

    pub fn encode(self, text: String) -> Vec<u8> {
        match self {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf8WithBom => [BOM, &text].concat().into_bytes(),
            Encoding::Utf16 { is_big_endian } => {
                let order = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                BOM.encode_utf16().chain(text.encode_utf16()).flat_map(order).collect()
            }
        }
    }
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_DOCUMENT_BYTES {
        return Ok(());
    }
    let message = format!("the JSON is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20);
    Err(Error::new(Code::TooLarge, message)
        .with_hint("split it into several documents, or keep what grows in a log"))
}

/// Places `error` at the end of `before`, which is all the text that precedes the fault.
pub(super) fn place_after(before: &str, error: Error) -> Error {
    let (line, column) = position_after(before);
    error.with_line(line).with_column(column)
}

/// The line and column, both from 1, of what follows `before`.
pub(super) fn position_after(before: &str) -> (u64, u64) {
    let count = |line_end: &str| before.matches(line_end).count() as u64;
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    (count("\n") + count("\r") - count("\r\n") + 1, line.chars().count() as u64 + 1)
}

fn decode_utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        refusal("the text is not UTF-8", &String::from_utf8_lossy(&bytes[..error.valid_up_to()]))
    })
}

fn decode_utf16(bytes: &[u8], is_big_endian: bool) -> Result<(Encoding, Cow<'_, str>)> {
    let order = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(order)) {
        text.push(character.map_err(|_| refusal("the UTF-16 text has half a character", &text))?);
    }
    if !odd_byte.is_empty() {
        return Err(refusal("the UTF-16 text ends in half a character", &text));
    }
    Ok((Encoding::Utf16 { is_big_endian }, text.into()))
}

fn refusal(message: &str, before: &str) -> Error {
    place_after(before, Error::invalid(message).with_hint("save the file as UTF-8"))
}
