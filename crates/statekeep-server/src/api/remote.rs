//! The store's remote. Only the machine itself may choose one, take it over or prune it.

use statekeep_backup::remote::{Moment, Remote};
use statekeep_protocol::arguments;
use statekeep_protocol::requests::remote::{
    Conflicts, Points, Push, Resolve, Status, SyncNow, Verify,
};

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        Route::of::<Status>("GET /api/remote", "status"),
        Route::of::<Push>("POST /api/remote/push", "push").members(&[]).without_query(),
        Route::of::<SyncNow>("POST /api/remote/sync", "sync").members(&["allow_removals"]),
        Route::of::<Conflicts>("GET /api/remote/conflicts", "conflicts"),
        Route::of::<Resolve>("POST /api/remote/resolve", "resolve").members(&["id", "keep"]),
        Route::of::<Points>("GET /api/remote/log", "log"),
        Route::of::<Verify>("POST /api/remote/verify", "verify").members(&[]).without_query(),
        Route::new(
            "POST /api/remote/restore",
            "restore",
            "Brings back some documents, logs or files of a point, as one transaction.",
            |_, remote: Remote, Part { point, at, only, replace }| {
                remote.restore_only(Moment::of(point.as_deref(), at.as_deref())?, &only, replace)
            },
        )
        .members(&["point", "at", "only", "replace"])
        .without_query(),
    ]
}

arguments! {
    struct Part {
        /// A point's id or number. The default is the newest.
        point: Option<String>,
        /// In place of `point`: the newest at or before a time, such as `2026-03-01T10:00Z` or `2h ago`.
        at: Option<String>,
        /// A pattern such as `chats/monday`.
        only: String,
        /// Takes the place of what differs, which is kept under `.statekeep/replaced`.
        replace: bool,
    }
}
