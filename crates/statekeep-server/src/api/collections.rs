//! The items of collections.

use statekeep::Collection;
use statekeep_protocol::requests::collection::{
    Duplicate, Get, List, Outdated, Remove, Reset, ResetItem, Save, Upgrade, no_item,
};
use statekeep_protocol::requests::store::Collections;
use statekeep_protocol::{Json, Request};

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let at = |method, rest| format!("{method} /api/collections/{{collection}}/{rest}");
    vec![
        Route::of::<Collections>("GET /api/collections", "names"),
        Route::of::<List>(&at("GET", "items"), "list"),
        Route::of::<Save>(&at("POST", "items"), "save"),
        Route::new(
            &at("GET", "items/{key}"),
            "get",
            Get::ABOUT,
            |_, list: Collection<Json>, Get { key }| {
                list.get(&key)?.ok_or_else(|| no_item(&list, &key))
            },
        ),
        Route::of::<Remove>(&at("DELETE", "items/{key}"), "remove"),
        Route::of::<Duplicate>(&at("POST", "items/{key}/duplicate"), "duplicate"),
        Route::of::<ResetItem>(&at("POST", "items/{key}/reset"), "reset_item"),
        Route::of::<Upgrade>(&at("POST", "items/{key}/upgrade"), "upgrade_item"),
        Route::of::<Reset>(&at("POST", "reset"), "reset"),
        Route::of::<Outdated>(&at("GET", "outdated"), "outdated"),
        Route::of::<Upgrade>(&at("POST", "upgrade"), "upgrade"),
    ]
}
