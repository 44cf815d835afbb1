mod edits;
mod generate;
mod properties;
mod reading;
mod typed_updates;

use super::{Pointer, Text};

fn at(path: &str) -> Pointer {
    Pointer::parse(path).unwrap()
}

fn text(source: &str) -> Text {
    Text::decode(source.as_bytes()).unwrap_or_else(|error| panic!("{error:?} in:\n{source}"))
}

fn written(text: &Text) -> String {
    String::from_utf8(text.to_bytes()).unwrap()
}
