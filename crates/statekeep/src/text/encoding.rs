//! The encodings that editors save text in. UTF-16 is known only by its byte order mark (BOM).

use std::borrow::Cow;

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, WINDOWS_1252};

use super::position::place_after;
use crate::error::{Error, Result};

/// How a file spells its characters: the encoding that its BOM names, or UTF-8 without a BOM.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Encoding(Option<&'static encoding_rs::Encoding>);

/// The text of a file that is UTF-8, or UTF-16 with a byte order mark, without that mark.
///
/// Other bytes are `invalid`, with the line and column of the first fault.
pub fn decode_text(file: &[u8]) -> Result<Cow<'_, str>> {
    let refusal = |message: &str, before: &str| {
        place_after(before, Error::invalid(message).with_hint("save the file as UTF-8"))
    };
    if let [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] = file {
        return Err(refusal("the text is UTF-32, which is not supported", ""));
    }
    let (codec, bom_len) = encoding_rs::Encoding::for_bom(file).unwrap_or((UTF_8, 0));
    let bytes = &file[bom_len..];
    if codec == UTF_8 {
        return str::from_utf8(bytes).map(Cow::from).map_err(|fault| {
            refusal(
                "the text is not UTF-8",
                &String::from_utf8_lossy(&bytes[..fault.valid_up_to()]),
            )
        });
    }
    let mut decoder = codec.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true).0 {
        DecoderResult::InputEmpty => Ok(text.into()),
        _ => Err(refusal("the UTF-16 text has half a character", &text)),
    }
}

/// A file's text, with U+FFFD for what is neither UTF-8 nor UTF-16.
pub(crate) fn decode_lossy(file: &[u8]) -> Cow<'_, str> {
    match Encoding::of(file).0.filter(|codec| *codec != UTF_8) {
        // A file that was cut in the middle of a code unit reads as if it were cut before that unit.
        Some(utf16) => utf16.decode_with_bom_removal(&file[..file.len() & !1]).0,
        None => String::from_utf8_lossy(file),
    }
}

pub(crate) fn decode_windows_1252(bytes: &[u8]) -> Cow<'_, str> {
    WINDOWS_1252.decode_without_bom_handling(bytes).0
}

impl Encoding {
    pub fn of(file: &[u8]) -> Encoding {
        Encoding(encoding_rs::Encoding::for_bom(file).map(|(codec, _)| codec))
    }

    pub fn is_utf16(self) -> bool {
        self.0.is_some_and(|codec| codec != UTF_8)
    }

    /// A file of this text, with the BOM if the encoding has one.
    pub fn encode(self, mut text: String) -> Vec<u8> {
        if self.0.is_some() {
            text.insert(0, '\u{feff}');
        }
        if !self.is_utf16() {
            return text.into_bytes();
        }
        // encoding_rs decodes UTF-16, but cannot encode it.
        let order = if self.0 == Some(UTF_16BE) { u16::to_be_bytes } else { u16::to_le_bytes };
        text.encode_utf16().flat_map(order).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_placed_in_every_encoding() {
        for (file, place, lossy) in [
            (&b"a\n\xef\xbf\xbd\xffb"[..], (2, 2), "a\n\u{fffd}\u{fffd}b"),
            (b"\xef\xbb\xbfa\xc3", (1, 2), "\u{feff}a\u{fffd}"),
            (b"\xff\xfea\0\n\0\x00\xd8b\0", (2, 1), "a\n\u{fffd}b"),
            (b"\xfe\xff\0a\xdc\x00", (1, 2), "a\u{fffd}"),
            (b"\xff\xfea\0\x00\xd8", (1, 2), "a\u{fffd}"),
            (b"\xff\xfea\0b", (1, 2), "a"),
        ] {
            let error = decode_text(file).unwrap_err();
            assert_eq!(error.line().zip(error.column()), Some(place), "{file:?}");
            assert_eq!(decode_lossy(file), lossy, "{file:?}");
        }
    }
}
