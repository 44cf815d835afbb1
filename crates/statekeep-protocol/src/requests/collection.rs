//! Requests of a collection's list.

use statekeep::{Code, Collection, Error, Upgraded};

use crate::Json;

requests! {
    on list: Collection<Json>, store, tx;

    /// The items, in order.
    "list" List {} -> Vec<Json> { list.list() }
    in transaction { tx.items(list).list() }

    /// One item.
    "get" Get { key: String } -> Option<Json> { list.get(&key) }
    in transaction { tx.items(list).get(&key) }

    /// Replaces the item that has this one's key, or adds it.
    "save" Save { item: Json } -> Json { list.save(&item) }
    in transaction { tx.items(list).save(&item) }

    /// Removes an item, and gives it back.
    "remove" Remove { key: String } -> Json { list.remove(&key) }
    in transaction { tx.items(list).remove(&key) }

    /// Adds a copy whose key ends in `-copy`.
    "duplicate" Duplicate { key: String } -> Json { list.duplicate(&key) }
    in transaction { tx.items(list).duplicate(&key) }

    /// Puts one built-in back as it is shipped.
    "reset_item" ResetItem { key: String } -> Json { list.reset_item(&key) }
    in transaction { tx.items(list).reset_item(&key) }

    /// Replaces the list with the built-ins. Its document can undo that.
    "reset" Reset {} -> Vec<Json> { list.reset() }
    in transaction { tx.items(list).reset() }

    /// The keys of the built-ins whose shipped form has changed since they were seeded.
    "outdated" Outdated {} -> Vec<String> { list.outdated() }
    in transaction { tx.items(list).outdated() }

    /// Merges what a new release changed into built-ins, keeping the user's edits.
    "upgrade" Upgrade {
        /// By default, every outdated built-in.
        key: Option<String>,
    } -> Vec<Upgraded<Json>> { list.upgrade(key.as_deref()) }
    in transaction { tx.items(list).upgrade(key.as_deref()) }

    /// Whether a scope has a list of its own.
    "has_own_list" HasOwnList {} -> bool { list.has_own_list() }
    in transaction { tx.items(list).has_own_list() }

    /// Gives a scope its own copy of the app's list. False if it had one, which it keeps.
    "detach" Detach {} -> bool { list.detach() }
    in transaction { tx.items(list).detach() }
}

pub fn no_item(list: &Collection<Json>, key: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no item {key:?}"))
        .with_path(list.document().path())
        .with_hint("list the items to see their keys, or save this one")
}
