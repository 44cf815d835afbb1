//! The one JSON grammar, strict for logs and tolerant for documents.
//!
//! It neither recurses nor allocates: the open brackets are the bits of one integer.

use super::MAX_DEPTH;
use super::walk::skip_trivia;

/// Where a scan stopped. An offset at the end of the input means that it was cut short.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub offset: usize,
    pub expected: Expected,
}

/// What should have stood at a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    Value,
    Key,
    Colon,
    CommaOrBrace,
    CommaOrBracket,
    Digit,
    Literal,
    Escape,
    ClosingQuote,
    Utf8,
    LessNesting,
    Nothing,
}

type Scan = Result<usize, Fault>;

fn fault(offset: usize, expected: Expected) -> Scan {
    Err(Fault { offset, expected })
}

/// Checks the value at `start`, and gives its end. `TOLERANT` allows comments and trailing commas.
pub(super) fn value<const TOLERANT: bool>(bytes: &[u8], start: usize) -> Scan {
    value_or::<TOLERANT, false>(bytes, start)
}

/// As [`value`]. `NON_FINITE` allows `NaN`, `Infinity` and `-Infinity`.
pub(super) fn value_or<const TOLERANT: bool, const NON_FINITE: bool>(
    bytes: &[u8],
    start: usize,
) -> Scan {
    let mut at = start;
    let mut depth = 0;
    let mut objects = 0u128;
    loop {
        at = blanks::<TOLERANT>(bytes, at);
        at = match bytes.get(at) {
            Some(b'"') => string(bytes, at)?,
            Some(b'N') if NON_FINITE => literal(bytes, at, b"NaN")?,
            Some(b'I') if NON_FINITE => literal(bytes, at, b"Infinity")?,
            Some(b'-') if NON_FINITE && bytes.get(at + 1) == Some(&b'I') => {
                literal(bytes, at, b"-Infinity")?
            }
            Some(b'-' | b'0'..=b'9') => number(bytes, at)?,
            Some(b't') => literal(bytes, at, b"true")?,
            Some(b'f') => literal(bytes, at, b"false")?,
            Some(b'n') => literal(bytes, at, b"null")?,
            Some(&open @ (b'{' | b'[')) => {
                if depth == MAX_DEPTH {
                    return fault(at, Expected::LessNesting);
                }
                let is_object = open == b'{';
                at = blanks::<TOLERANT>(bytes, at + 1);
                if bytes.get(at) != Some(&closing(is_object)) {
                    depth += 1;
                    objects = objects << 1 | u128::from(is_object);
                    if is_object {
                        at = key::<TOLERANT>(bytes, at)?;
                    }
                    continue;
                }
                at + 1
            }
            _ => return fault(at, Expected::Value),
        };
        loop {
            if depth == 0 {
                return Ok(at);
            }
            let is_object = objects & 1 == 1;
            at = blanks::<TOLERANT>(bytes, at);
            match bytes.get(at) {
                Some(b',') => {
                    at = blanks::<TOLERANT>(bytes, at + 1);
                    if TOLERANT && bytes.get(at) == Some(&closing(is_object)) {
                        continue;
                    }
                    if is_object {
                        at = key::<TOLERANT>(bytes, at)?;
                    }
                    break;
                }
                Some(&byte) if byte == closing(is_object) => {
                    at += 1;
                    depth -= 1;
                    objects >>= 1;
                }
                _ if is_object => return fault(at, Expected::CommaOrBrace),
                _ => return fault(at, Expected::CommaOrBracket),
            }
        }
    }
}

fn closing(is_object: bool) -> u8 {
    if is_object { b'}' } else { b']' }
}

#[inline(always)]
fn blanks<const TOLERANT: bool>(bytes: &[u8], mut at: usize) -> usize {
    if TOLERANT {
        return skip_trivia(bytes, at);
    }
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(at) {
        at += 1;
    }
    at
}

/// Checks a key and its colon.
#[inline(always)]
fn key<const TOLERANT: bool>(bytes: &[u8], at: usize) -> Scan {
    if bytes.get(at) != Some(&b'"') {
        return fault(at, Expected::Key);
    }
    let at = blanks::<TOLERANT>(bytes, string(bytes, at)?);
    if bytes.get(at) == Some(&b':') { Ok(at + 1) } else { fault(at, Expected::Colon) }
}

#[inline(always)]
fn string(bytes: &[u8], quote: usize) -> Scan {
    let (mut at, mut is_ascii) = (quote + 1, true);
    let (stop, scanned) = loop {
        let (stop, is_run_ascii) = plain_run(bytes, at);
        is_ascii &= is_run_ascii;
        at = match bytes.get(stop) {
            Some(b'"') => break (stop, Ok(stop + 1)),
            Some(b'\\') => match escape(bytes, stop + 1) {
                Ok(end) => end,
                fault => break (stop, fault),
            },
            _ => break (stop, fault(stop, Expected::ClosingQuote)),
        };
    };
    if !is_ascii && let Err(error) = simdutf8::compat::from_utf8(&bytes[quote..stop]) {
        let is_cut = stop == bytes.len() && error.error_len().is_none();
        return fault(if is_cut { stop } else { quote + error.valid_up_to() }, Expected::Utf8);
    }
    scanned
}

/// Finds the next quote, backslash or control character, eight bytes at a time, and tells whether
/// all before it is ASCII.
#[inline(always)]
pub(super) fn plain_run(bytes: &[u8], mut at: usize) -> (usize, bool) {
    const ONES: u64 = u64::MAX / 255;
    const HIGH_BITS: u64 = ONES << 7;
    let mut seen = 0;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping this bit puts the quote just above the control characters, so one
        // subtraction finds both.
        let controls_and_quotes = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslashes = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let stops = (controls_and_quotes | backslashes) & !word & HIGH_BITS;
        if stops != 0 {
            // A borrow can only set bits above the first true stop.
            seen |= word & (stops - 1) & !stops;
            return (at + stops.trailing_zeros() as usize / 8, seen & HIGH_BITS == 0);
        }
        seen |= word;
        at += 8;
    }
    while let Some(&byte) = bytes.get(at).filter(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)) {
        seen |= u64::from(byte);
        at += 1;
    }
    (at, seen & HIGH_BITS == 0)
}

#[inline(always)]
fn escape(bytes: &[u8], at: usize) -> Scan {
    match bytes.get(at) {
        Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 1),
        Some(b'u') => (at + 1..at + 5)
            .find(|&digit| !bytes.get(digit).is_some_and(u8::is_ascii_hexdigit))
            .map_or(Ok(at + 5), |digit| fault(digit, Expected::Escape)),
        _ => fault(at, Expected::Escape),
    }
}

#[inline(always)]
fn number(bytes: &[u8], mut at: usize) -> Scan {
    at += usize::from(bytes[at] == b'-');
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        let sign = usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-')));
        at = digits(bytes, at + 1 + sign)?;
    }
    Ok(at)
}

#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> Scan {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at == start { fault(at, Expected::Digit) } else { Ok(at) }
}

#[inline(always)]
fn literal(bytes: &[u8], at: usize, word: &[u8]) -> Scan {
    if bytes[at..].starts_with(word) {
        return Ok(at + word.len());
    }
    let matching = bytes[at..].iter().zip(word).take_while(|(a, b)| a == b).count();
    fault(at + matching, Expected::Literal)
}
