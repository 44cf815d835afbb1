mod edits;
mod generate;
mod properties;
mod reading;

use super::Format;
use crate::text::json::Text;

const FORMATS: [Format; 3] = [Format::Json5, Format::Toml, Format::Yaml];

#[track_caller]
fn read(format: Format, file: &str) -> Text {
    Text::decode_as(format, file.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{file}"))
}
