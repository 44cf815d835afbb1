//! Routes of the agents kit whose `ETag` names one item, and whose writes a client can guard.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use statekeep::{Code, Result, Revision};
use statekeep_agents::{Items, Kit, Projects};
use statekeep_protocol::{Argument, Arguments, Json, Parameter, Request, arguments};

use super::subject::{InList, kind_of};
use super::{Call, JSON, Route, Subject};
use crate::http::{Refusal, json, with_revision};

/// The settings, the projects, or a list of agents or pipelines.
pub trait Part: Subject + Send + Sync + 'static {
    fn of(kit: Kit, call: &Call) -> Result<Self>;

    /// The item that an `ETag` is of.
    fn item(&self, key: &str) -> Result<Json>;

    /// Fails unless this is still the part that the client means.
    fn check(&self, _: &InList) -> Result<()> {
        Ok(())
    }
}

arguments! {
    struct Guards {
        /// Refuses a change that would break or drop a pipeline, with an issue for each.
        keep_pipelines: bool,
        /// Changes nothing, and answers as the write would.
        dry_run: bool,
    }
}

struct Guarded<R>(Guards, R);

impl Route {
    /// As `of`, for the read of one item, which gets an `ETag`.
    pub fn tagged<R: Request<Subject: Part, Reply = Json>>(line: &str, id: &str) -> Route {
        let read = |call: &Call, part: R::Subject, request: R| {
            let item = request.execute(&call.on.store, &part)?;
            Ok(with_revision(json(&item)?, revision_of(&item)))
        };
        Route::raw(line, id, R::ABOUT, read).gives::<Json>(JSON).conditional()
    }

    /// As `of`, for a write whose conditions are checked in its own transaction. `key` names the
    /// item that `If-Match` and `If-None-Match` are about.
    pub fn guarded<R: Request<Subject: Part> + 'static>(
        line: &str,
        id: &str,
        key: fn(&R) -> String,
    ) -> Route {
        let write = move |call: &Call, part: R::Subject, Guarded(guards, request): Guarded<R>| {
            let (key, list, expected) =
                (key(&request), InList::read(call, "")?, call.preconditions());
            let is_stale = Arc::new(AtomicBool::new(false));
            let found_stale = is_stale.clone();
            let mut kit = Kit::open(call, ())?.only_if(move || {
                part.check(&list)?;
                let revision = || match part.item(&key) {
                    Err(error) if error.code() == Code::NotFound => Ok(None),
                    item => item.map(|item| revision_of(&item)),
                };
                let verdict = expected.check(revision)?;
                verdict.inspect_err(|_| found_stale.store(true, Ordering::Relaxed))
            });
            if guards.keep_pipelines {
                kit = kit.keeping_pipelines();
            }
            if guards.dry_run {
                kit = kit.rehearsing();
            }
            match request.execute(&call.on.store, &R::Subject::of(kit, call)?) {
                Ok(reply) => {
                    let reply = statekeep::to_json(&reply)?;
                    Ok(with_revision(json(&reply)?, revision_of(&reply)))
                }
                Err(error) if is_stale.load(Ordering::Relaxed) => {
                    Err(Refusal::new(StatusCode::PRECONDITION_FAILED, error))
                }
                Err(error) => Err(error.into()),
            }
        };
        Route::raw(line, id, R::ABOUT, write).gives::<R::Reply>(JSON).conditional()
    }
}

/// Of the value alone, so that a change to another item or to the file's layout leaves it.
fn revision_of(item: &Json) -> Option<Revision> {
    blake3::hash(statekeep::pretty_json(item).as_bytes()).to_hex()[..16].parse().ok()
}

impl Part for Kit {
    fn of(kit: Kit, _: &Call) -> Result<Kit> {
        Ok(kit)
    }

    fn item(&self, _: &str) -> Result<Json> {
        self.settings()
    }
}

impl Part for Projects<Json> {
    fn of(kit: Kit, _: &Call) -> Result<Self> {
        Ok(kit.projects())
    }

    fn item(&self, key: &str) -> Result<Json> {
        self.get(key)
    }
}

impl Part for Items<Json> {
    fn of(kit: Kit, call: &Call) -> Result<Self> {
        Ok(kit.items(kind_of(call), call.optional_text("project")?.as_deref()))
    }

    fn item(&self, key: &str) -> Result<Json> {
        self.get(key)
    }

    fn check(&self, expected: &InList) -> Result<()> {
        expected.check(self)
    }
}

impl<R: Argument> Argument for Guarded<R> {
    fn read(from: &impl Arguments, name: &str) -> Result<Self> {
        Ok(Guarded(Guards::read(from, name)?, R::read(from, name)?))
    }

    fn parameters(name: &'static str, about: &'static str) -> Vec<Parameter> {
        [R::parameters(name, about), Guards::parameters(name, about)]
            .into_iter()
            .flatten()
            .collect()
    }
}
