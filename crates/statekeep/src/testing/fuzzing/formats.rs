use crate::error::Code;
use crate::text::Format;
use crate::text::json::{Pointer, Text, equal};

/// Reads a text as JSON5, then edits it as [`json`](super::json) does.
pub fn json5(input: &[u8]) {
    read_and_edit(Format::Json5, input);
}

/// As [`json5`], for TOML.
pub fn toml(input: &[u8]) {
    read_and_edit(Format::Toml, input);
}

/// As [`json5`], for YAML.
pub fn yaml(input: &[u8]) {
    read_and_edit(Format::Yaml, input);
}

fn read_and_edit(format: Format, input: &[u8]) {
    let (file, arguments) = super::file_and_arguments(input);
    let mut text = match Text::decode_as(format, file) {
        Ok(text) => text,
        Err(error) => return assert!(error.code() != Code::Invalid || error.line().is_some()),
    };
    assert_eq!(text.encode().unwrap(), file);
    for &[letter, path, value] in arguments.as_chunks().0 {
        let Ok(path) = Pointer::parse(path) else { continue };
        let (mut edited, _) = (text.clone(), text.position_of(&path));
        super::json::edit(&mut edited, letter, &path, value);
        let wanted = edited.compact();
        match edited.into_saved() {
            Ok((bytes, saved)) => {
                let found = Text::decode_as(format, &bytes).unwrap().compact();
                assert!(equal(found.as_bytes(), wanted.as_bytes()) && found == saved.compact());
                text = saved;
            }
            Err(error) => assert!(error.hint().is_some()),
        }
    }
}
