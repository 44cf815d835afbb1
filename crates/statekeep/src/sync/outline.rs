//! A shared file's outline: hashes of its lines and values, which is all that a merge asks of a base.
//!
//! So the base holds no text that was deleted or erased since. For a merge, each hash is filled in
//! from the two sides, and one that neither has stays as it is.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::base::{Base, Extent, Shared};
use super::source::{Measure, unreadable};
use crate::error::{Code, Error, Result};
use crate::format::archive;
use crate::format::name::FileName;
use crate::merge::log::Line;
use crate::merge::{hash, value};
use crate::text::encoding::decode_text;
use crate::text::json::{Pointer, strict};
use crate::text::jsonl::{MAX_RECORD_BYTES, looks_sound};

/// A larger text is not merged by lines.
pub(super) const MAX_TEXT_BYTES: u64 = 4 << 20;
/// No text that can be erased is this short, quotes included.
const MAX_PLAIN_TOKEN: usize = 7;
/// A growing log's outline is written anew once it has been added to so often.
const MAX_EXTENTS: usize = 64;
const EXTENT_BYTES: usize = 4 << 20;

/// The first byte of each extent says what follows.
const OF_TEXT: u8 = b't';
const OF_LOG: u8 = b'l';

/// The text of a file that can be merged by lines.
pub(super) fn as_text(bytes: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    let text = (bytes.len() as u64 <= MAX_TEXT_BYTES).then(|| decode_text(bytes).ok());
    text.flatten().filter(|text| !text.contains('\0'))
}

impl Base {
    /// `value` is a document's, as compact JSON.
    pub(super) fn outline_text(
        &mut self,
        bytes: &[u8],
        value: Option<&str>,
    ) -> Result<Vec<Extent>> {
        let text = as_text(bytes);
        if text.is_none() && value.is_none() {
            return Ok(Vec::new());
        }
        let mut outline = vec![OF_TEXT];
        outline.extend(map_tokens(value.unwrap_or_default(), stand_in).bytes().chain([b'\n']));
        let lines = text.iter().flat_map(|text| text.split_inclusive('\n'));
        outline.extend(lines.flat_map(|line| hash(line.as_bytes()).to_le_bytes()));
        Ok(vec![self.append(&outline)?])
    }

    /// The base's value and text, as far as these values and texts can fill them in.
    pub(super) fn text_of(
        &self,
        name: &FileName,
        values: &[&str],
        texts: [&str; 2],
    ) -> Result<Option<(String, String)>> {
        let Some(outline) = self.outline(self.files.get(name.as_str()), OF_TEXT)? else {
            return Ok(None);
        };
        let (value, lines) =
            outline.split_at(memchr::memchr(b'\n', &outline).map_or(0, |at| at + 1));
        let mut tokens = HashMap::new();
        for value in values {
            map_tokens(value, |token| tokens.insert(stand_in(token), token).map_or("", |_| ""));
        }
        let value = String::from_utf8_lossy(value.trim_ascii());
        let value = map_tokens(&value, |token| tokens.get(token).copied().unwrap_or(token));
        let known = texts.iter().flat_map(|text| text.split_inclusive('\n'));
        let known: HashMap<_, _> = known.map(|line| (hash(line.as_bytes()), line)).collect();
        let mut text = String::new();
        for line in lines.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)) {
            match known.get(&line) {
                Some(line) => text.push_str(line),
                None => text.push_str(&format!("\0{line:x}\n")),
            }
        }
        Ok(Some((value, text)))
    }

    /// Outlines one file of a log, and says whether all of its new lines look like records.
    pub(super) fn outline_log(
        &mut self,
        (log, file): (&FileName, &FileName),
        mut content: impl Read,
        measure: Measure,
    ) -> Result<(Vec<Extent>, bool)> {
        let (path, contents) = (self.store.folder().file(file), self.store.contents());
        let (mut extents, mut is_sound, mut outline) = (Vec::new(), true, vec![OF_LOG]);
        let failed = |cause| unreadable(cause, &path);
        let content: Box<dyn Read + '_> = match self.files.get(file.as_str()) {
            _ if contents.is_archive(file) => {
                Box::new(archive::decompress(content).map_err(failed)?)
            }
            Some(old)
                if Some(old.digest) == measure.start
                    && (1..MAX_EXTENTS).contains(&old.outline.len()) =>
            {
                io::copy(&mut content.by_ref().take(old.len), &mut io::sink()).map_err(failed)?;
                extents.clone_from(&old.outline);
                Box::new(content)
            }
            _ => Box::new(content),
        };
        each_line(content, contents.log(log).id.as_ref(), &path, |line, bytes| {
            is_sound &= looks_sound(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
            outline.extend([line.content, line.id].map(u64::to_le_bytes).as_flattened());
            if outline.len() > EXTENT_BYTES {
                extents.push(self.append(&std::mem::replace(&mut outline, vec![OF_LOG]))?);
            }
            Ok(())
        })?;
        extents.push(self.append(&outline)?);
        Ok((extents, is_sound))
    }

    /// `None` unless the file was shared as a part of a log.
    pub(super) fn lines_of(&self, shared: &Shared) -> Result<Option<Vec<Line>>> {
        let line = |words: &[[u8; 8]; 2]| {
            let [content, id] = words.map(u64::from_le_bytes);
            Line { content, id, is_erased: false }
        };
        let outline = self.outline(Some(shared), OF_LOG)?;
        Ok(outline.map(|it| it.as_chunks().0.as_chunks().0.iter().map(line).collect()))
    }

    /// One that is damaged, or of another kind, counts as none. A merge then keeps more.
    fn outline(&self, shared: Option<&Shared>, kind: u8) -> Result<Option<Vec<u8>>> {
        let mut outline = None;
        for extent in shared.iter().flat_map(|shared| &shared.outline) {
            match self.read(*extent) {
                Ok(bytes) if bytes.first() == Some(&kind) => {
                    outline.get_or_insert_with(Vec::new).extend(&bytes[1..]);
                }
                Err(error) if error.code() != Code::Damaged => return Err(error),
                _ => return Ok(None),
            }
        }
        Ok(outline)
    }
}

/// Gives `take` each line of a log, and its bytes with their LF.
pub(super) fn each_line(
    content: impl Read,
    id: Option<&Pointer>,
    path: &Path,
    mut take: impl FnMut(Line, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut content, mut line) = (BufReader::with_capacity(64 << 10, content), Vec::new());
    let limit = MAX_RECORD_BYTES + 8;
    loop {
        line.clear();
        let read = content.by_ref().take(limit as u64).read_until(b'\n', &mut line);
        match read.map_err(|cause| unreadable(cause, path))? {
            0 => return Ok(()),
            len if len < limit => take(Line::of(&line, id), &line)?,
            _ => {
                return Err(Error::new(Code::TooLarge, "the log has a line of more than 64 MiB")
                    .with_path(path)
                    .with_hint("`statekeep log repair` takes it out"));
            }
        }
    }
}

/// What stands for a string or a number in an outline.
fn stand_in(token: &str) -> String {
    match token.len() {
        ..=MAX_PLAIN_TOKEN => token.to_owned(),
        _ => format!("\"#{:016x}\"", hash(&value::identity(token))),
    }
}

/// Compact JSON with each string and number replaced.
fn map_tokens<'a, S: AsRef<str>>(json: &'a str, mut map: impl FnMut(&'a str) -> S) -> String {
    let (bytes, mut mapped, mut at) = (json.as_bytes(), String::new(), 0);
    while let Some(start) = json[at..].find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        mapped.push_str(&json[at..at + start]);
        let start = at + start;
        at = match bytes[start] {
            b'"' => strict::skip_string(bytes, start),
            _ => json[start..].find([',', ']', '}']).map_or(json.len(), |len| start + len),
        };
        mapped.push_str(map(&json[start..at]).as_ref());
    }
    mapped + &json[at..]
}
