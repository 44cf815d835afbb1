//! Backups, only ever in the location that the server was started with.

use statekeep::{Code, Error, Result, Store};
use statekeep_protocol::arguments;

use crate::route::{Call, Route};
use crate::schedule::Schedule;

/// A caller that names a location, in the query or the body, must hear that it was not used.
pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /api/backups",
            "list",
            "The backups, newest first.",
            |call, _: Store, ()| schedule(call)?.backups.list(),
        )
        .without_query(),
        Route::new(
            "POST /api/backups",
            "create",
            "Makes a backup now. The next scheduled one is then a whole period away.",
            |call, store: Store, ()| schedule(call)?.run(&store, &call.on.events),
        )
        .members(&[])
        .without_query(),
        Route::new(
            "POST /api/backups/{name}/verify",
            "verify",
            "Reads a whole backup, and checks every hash. A bad one is `damaged`.",
            |call, _: Store, Named { name }| schedule(call)?.backups.entry(&name)?.verify(),
        ),
        Route::new(
            "POST /api/backups/{name}/restore",
            "restore",
            "Brings back some documents, logs or files, as one transaction.",
            |call, _: Store, Part { name, only, replace }| {
                schedule(call)?.backups.entry(&name)?.restore_only(&only, replace)
            },
        )
        .members(&["only", "replace"]),
    ]
}

arguments! {
    struct Named {
        /// A name from the list.
        name: String,
    }

    struct Part {
        /// A name from the list.
        name: String,
        /// A pattern such as `chats/monday`.
        only: String,
        /// Takes the place of what differs, which is kept under `.statekeep/replaced`.
        replace: bool,
    }
}

fn schedule(call: &Call) -> Result<&Schedule> {
    call.on.schedule.as_ref().ok_or_else(|| {
        Error::new(Code::NotFound, "this server has no location for backups")
            .with_hint("start it with --backup-to LOCATION --backup-every DURATION")
    })
}
