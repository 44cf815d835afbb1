use std::collections::BTreeMap;

use crate::text::dotenv::{Dialect, Duplicates, Editor, Grammar, parse};

/// Reads a `.env` file in each dialect, then sets or unsets a key. No other key may change.
pub fn dotenv(input: &[u8]) {
    let (file, arguments) = super::file_and_arguments(input);
    for (grammar, duplicates, expand) in [
        (Grammar::Standard, Duplicates::Last, false),
        (Grammar::Standard, Duplicates::First, true),
        (Grammar::Simple, Duplicates::First, false),
    ] {
        let dialect = Dialect { grammar, duplicates, expand };
        let Some(mut expected) = values(file, dialect) else { continue };
        let Ok(editor) = Editor::new(file, dialect) else { continue };
        let (key, value) = (*arguments.first().unwrap_or(&"A"), arguments.get(1));
        let edited = value.map_or_else(|| editor.unset(key), |value| editor.set(key, value));
        let Ok(edited) = edited else { continue };
        let Some(found) = values(edited.as_deref().unwrap_or(file), dialect) else { continue };
        assert_eq!(found.get(key).map(String::as_str), value.copied());
        // With expansion, the values that refer to the key change with it.
        if !expand {
            expected.remove(key);
            expected.extend(value.map(|value| (key.to_owned(), (*value).to_owned())));
            assert_eq!(found, expected);
        }
    }
}

fn values(file: &[u8], dialect: Dialect) -> Option<BTreeMap<String, String>> {
    let sheet = parse(file, dialect).ok()?;
    let lines = 1..=file.len() as u64 + 1;
    assert!(sheet.notes().iter().all(|(_, line, _)| lines.contains(line)));
    let entries = sheet.entries().inspect(|(key, entry)| {
        assert!(!key.is_empty() && !key.contains(['=', '\0']) && !entry.value.contains('\0'));
        assert!(lines.contains(&entry.line));
    });
    Some(entries.map(|(key, entry)| (key.to_owned(), entry.value.to_owned())).collect())
}
