//! What can be remarked about a line. No remark quotes it, since it is often part of a secret.

use crate::warning::Warning;

macro_rules! remarks {
    ($($variant:ident $code:literal $message:literal $hint:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Remark {
            $($variant,)*
        }

        impl Remark {
            fn words(self) -> (&'static str, &'static str, &'static str) {
                match self {
                    $(Remark::$variant => ($code, $message, $hint),)*
                }
            }
        }
    };
}

remarks! {
    Utf16 "utf16" "the file is UTF-16, which most other programs cannot read"
        "save it as UTF-8"
    NotUtf8 "not-utf8" "the value is not UTF-8, and was read as Windows-1252"
        "save the file as UTF-8"
    Nul "nul" "the line has a NUL byte, and was skipped"
        "save the file as UTF-8; PowerShell's `>>` adds lines in UTF-16"
    BadLine "bad-line" "the line is no assignment, and was skipped"
        "write KEY=value, with letters, digits and `_` in the key, or start the line with `#`"
    Colon "colon" "a colon stands for `=`, which other programs may not accept"
        "write KEY=value"
    DuplicateLast "duplicate" "this replaces a different value earlier in the file"
        "remove one of the assignments"
    DuplicateFirst "duplicate" "this is ignored for a different value earlier in the file"
        "remove one of the assignments"
    HashKept "glued-hash" "a `#` with no space before it was kept as part of the value"
        "put a space before a comment, or quote the value"
    HashComment "glued-hash" "the text from `#` on was read as a comment"
        "if it belongs to the value, put it in quotes; otherwise put spaces around the `#`"
    BackslashesKept "backslashes-kept" "backslashes were kept, and not read as escapes"
        "put the value in single quotes, which keep it exactly as written"
    SmartQuote "smart-quote" "the value starts with a typographic quote, which was kept"
        "use plain quotes"
    TwoAssignments "two-assignments" "what looks like a second assignment was kept in the value"
        "put each assignment on its own line, or quote the value"
    NoBreakSpace "invisible" "a no-break space at the edge of the value was dropped"
        "delete it, or quote the value to keep it"
    ZeroWidth "invisible" "the value has a zero-width character, which was kept"
        "type or paste the value again, or quote it if the character is meant"
    UnquotedPem "unquoted-pem" "the lines of a PEM block were joined into one value"
        "put the block in quotes"
    Command "command" "the value looks like a command, which is never run"
        "write its output here, or use single quotes if the text is meant"
    InnerQuote "inner-quote" "the value's own quote appears inside it; the outer pair was dropped"
        "enclose the value in the other kind of quote"
    UnbalancedQuote "unbalanced-quote" "the opening quote does not enclose the value, and was kept"
        "close the quote at the end of the value"
    SwallowedKey "swallowed-key" "the quoted value takes in a line that looks like an assignment"
        "check for a missing closing quote"
    NotExpanded "not-expanded" "a ${…} reference was kept as written, because expansion is off"
        "turn expansion on, or use single quotes if the text is meant"
    BareReference "bare-reference" "a $NAME without braces is never expanded, and was kept"
        "write ${NAME} with expansion on, or use single quotes if the text is meant"
    Undefined "undefined" "a ${…} reference names nothing that is set, and gave no text"
        "set that variable above this line, or give a default, as in ${NAME:-text}"
    Required "required" "a variable that ${…?} requires has no value, so the key is not set"
        "set that variable"
    BadReference "bad-reference" "a malformed ${…} reference was kept as written"
        "write ${NAME} or ${NAME:-default}, or use single quotes if the text is meant"
    TooMany "too-many-warnings" "warnings from this line on are left out"
        "check that this is a .env file"
}

impl Remark {
    /// Whether the line gave no value.
    pub fn skips_line(self) -> bool {
        matches!(self, Remark::Nul | Remark::BadLine | Remark::Required)
    }

    pub fn warning(self, line: u64, key: Option<&str>) -> Warning {
        let (code, message, hint) = self.words();
        let message = key.map_or_else(|| message.to_owned(), |key| format!("{key}: {message}"));
        let warning = Warning::new(code, message).with_hint(hint).with_line(line);
        Warning { key: key.map(str::to_owned), ..warning }
    }
}
