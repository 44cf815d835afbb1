//! Refusing a file before `toml_edit` builds it, which takes over a kilobyte for each table.

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::error::{Code, Error, Result};
use crate::text::formats::{Format, placed};

/// How far `toml_edit` follows brackets, or the steps of one key.
pub(super) const PARSER_DEPTH: usize = 80;

const MAX_VALUES: usize = 4_000_000;
/// A table takes about as much memory as this many other values.
const TABLE_WEIGHT: usize = 4;

/// Counts tokens, in constant memory. Each step of a dotted key counts as a table.
pub(super) fn check(text: &str) -> Result<()> {
    let (mut values, mut depth, mut dots, mut is_value) = (0, 0usize, 0, false);
    for token in Source::new(text).lex() {
        let kind = token.kind();
        match kind {
            TokenKind::Dot => dots += 1,
            TokenKind::Equals => is_value = true,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        values += match kind {
            TokenKind::Equals => 1 + TABLE_WEIGHT * std::mem::take(&mut dots),
            TokenKind::LeftCurlyBracket => TABLE_WEIGHT,
            TokenKind::LeftSquareBracket if is_value => 1,
            TokenKind::RightSquareBracket if !is_value && depth == 0 => TABLE_WEIGHT * (1 + dots),
            TokenKind::Comma => 1,
            _ => 0,
        };
        // The dots since the last key were those of numbers.
        if matches!(kind, TokenKind::Comma | TokenKind::Newline) {
            (dots, is_value) = (0, is_value && depth > 0);
        }
        let error = if depth > PARSER_DEPTH {
            Format::Toml.too_deep(PARSER_DEPTH)
        } else if values > MAX_VALUES {
            Error::new(Code::TooLarge, "the TOML has more than about 4 million values")
                .with_hint("split it into several documents, or keep what grows in a log")
        } else {
            continue;
        };
        return Err(placed(text, token.span().start(), error));
    }
    Ok(())
}
