//! The store's remote. Only the machine itself may choose one, take it over or prune it.

use statekeep_protocol::requests::remote::{Points, Push, Status, Verify};

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        Route::of::<Status>("GET /api/remote", "status"),
        Route::of::<Push>("POST /api/remote/push", "push").members(&[]).without_query(),
        Route::of::<Points>("GET /api/remote/log", "log"),
        Route::of::<Verify>("POST /api/remote/verify", "verify").members(&[]).without_query(),
    ]
}
