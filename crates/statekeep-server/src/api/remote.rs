//! The store's remote. Only the machine itself may choose one, take it over or prune it.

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
    ]
}
