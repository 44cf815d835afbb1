//! `If-Match` and `If-None-Match`, as RFC 9110 has them.

use std::path::Path;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use statekeep::{Code, Document, Error, PlainFile, Result, Revision, Written};

use super::{Answer, Refusal, json, with_revision};

/// Each header as its list of tags.
pub struct Preconditions {
    matches: Vec<String>,
    none_matches: Vec<String>,
}

/// Marks a response that can change while its `ETag` stays, as a merge of several files does.
#[derive(Clone)]
pub struct PartlyTagged;

/// A handle on a file whose `ETag` is its revision.
pub trait Versioned: Sized {
    fn path(&self) -> &Path;
    fn revision(&self) -> Result<Option<Revision>>;
    /// A handle whose writes need this revision, or for `None` that there is no file.
    fn expecting(&self, revision: Option<Revision>) -> Self;
}

impl<T> Versioned for Document<T> {
    fn path(&self) -> &Path {
        self.path()
    }

    fn revision(&self) -> Result<Option<Revision>> {
        Ok(self.text()?.map(|source| source.revision))
    }

    fn expecting(&self, revision: Option<Revision>) -> Self {
        revision.map_or_else(|| self.if_absent(), |revision| self.if_revision(revision))
    }
}

impl Versioned for PlainFile {
    fn path(&self) -> &Path {
        self.path()
    }

    fn revision(&self) -> Result<Option<Revision>> {
        self.revision()
    }

    fn expecting(&self, revision: Option<Revision>) -> Self {
        revision.map_or_else(|| self.if_absent(), |revision| self.if_revision(revision))
    }
}

impl Preconditions {
    pub fn of(headers: &HeaderMap) -> Preconditions {
        let tags = |name| {
            let lists = headers.get_all(name).iter().map(|it| it.to_str().unwrap_or("?"));
            lists.flat_map(|list| list.split(',')).map(|tag| bare(tag).to_owned()).collect()
        };
        Preconditions { matches: tags(header::IF_MATCH), none_matches: tags(header::IF_NONE_MATCH) }
    }

    /// Gives a read's response, unless the client expects another or has this one.
    pub fn read(&self, response: Response) -> Answer {
        let etag = response.headers().get(header::ETAG);
        let tag = etag.and_then(|tag| tag.to_str().ok()).map(bare);
        if !self.matches.is_empty() && !names(&self.matches, tag) {
            return Err(failed(unexpected(tag)));
        }
        if names(&self.none_matches, tag) && response.extensions().get::<PartlyTagged>().is_none() {
            let etag = HeaderMap::from_iter(etag.map(|tag| (header::ETAG, tag.clone())));
            return Ok((StatusCode::NOT_MODIFIED, etag).into_response());
        }
        Ok(response)
    }

    /// Checks a write to something that has no revision, so that only `*` can name it.
    pub fn check_untagged(&self, exists: impl FnOnce() -> bool) -> Result<(), Refusal> {
        if self.is_empty() || self.hold_for(exists(), None) {
            return Ok(());
        }
        Err(failed(unexpected(None)))
    }

    /// Checks a write to an item. The outer error is that of `revision`, which is `None` for no item.
    pub fn check(&self, revision: impl FnOnce() -> Result<Option<Revision>>) -> Result<Result<()>> {
        if self.is_empty() {
            return Ok(Ok(()));
        }
        let tag = revision()?.map(|revision| revision.to_string());
        let holds = self.hold_for(tag.is_some(), tag.as_deref());
        Ok(if holds { Ok(()) } else { Err(unexpected(tag.as_deref())) })
    }

    /// Writes to `file` only if it is as the client expects, and answers with its revision.
    pub fn write<F: Versioned>(
        &self,
        file: &F,
        write: impl FnOnce(&F) -> Result<Written>,
    ) -> Answer {
        let written = if self.is_empty() { write(file)? } else { self.write_checked(file, write)? };
        Ok(with_revision(json(&written)?, written.revision))
    }

    fn write_checked<F: Versioned>(
        &self,
        file: &F,
        write: impl FnOnce(&F) -> Result<Written>,
    ) -> Result<Written, Refusal> {
        let found = file.revision()?;
        let tag = found.map(|revision| revision.to_string());
        if !self.hold_for(found.is_some(), tag.as_deref()) {
            return Err(failed(unexpected(tag.as_deref()).with_path(file.path())));
        }
        let written =
            if self.matches == ["*"] { write(file) } else { write(&file.expecting(found)) };
        // A patch's failed `test` is a conflict too, and has nothing to do with the revision.
        written.map_err(|error| match error.code() {
            Code::Conflict if file.revision().is_ok_and(|now| now != found) => failed(error),
            _ => error.into(),
        })
    }

    fn is_empty(&self) -> bool {
        self.matches.is_empty() && self.none_matches.is_empty()
    }

    fn hold_for(&self, exists: bool, tag: Option<&str>) -> bool {
        let is_named = |tags: &[String]| exists && names(tags, tag);
        (self.matches.is_empty() || is_named(&self.matches)) && !is_named(&self.none_matches)
    }
}

fn names(tags: &[String], current: Option<&str>) -> bool {
    tags.iter().any(|tag| tag == "*" || Some(&**tag) == current)
}

/// A proxy that compresses weakens a tag, which names the same revision all the same.
fn bare(tag: &str) -> &str {
    tag.trim().trim_start_matches("W/").trim_matches('"')
}

fn unexpected(tag: Option<&str>) -> Error {
    let now = tag.map_or("has no revision".to_owned(), |tag| format!("is at revision {tag}"));
    Error::new(Code::Conflict, format!("the request's condition does not hold: its target {now}"))
        .with_hint("read it again, and make the change on what it holds now")
}

fn failed(error: Error) -> Refusal {
    Refusal::new(StatusCode::PRECONDITION_FAILED, error)
}
