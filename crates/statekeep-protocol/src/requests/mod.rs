//! The requests, by their subject.

/// Defines requests, and the functions `execute` and `stage` that run one by its verb.
///
/// A request has a verb, a struct of arguments, a reply and a body. The body sees the arguments
/// and the names after `on`. A second body, after `in transaction`, is what `stage` runs.
macro_rules! requests {
    (
        on $subject:ident: $Subject:ty, $store:ident, $tx:ident;
        $(
            $(#[doc = $about:literal])+
            $verb:literal $Name:ident { $($(#[doc = $doc:literal])* $field:ident: $Type:ty),* $(,)? }
            -> $Reply:ty $alone:block $(in transaction $staged:block)?
        )*
    ) => {
        $(
            $crate::arguments! {
                $(#[doc = $about])+
                pub struct $Name { $($(#[doc = $doc])* $field: $Type),* }
            }

            #[allow(unused_variables)]
            impl $crate::Request for $Name {
                type Subject = $Subject;
                type Reply = $Reply;
                const ABOUT: &str = concat!($($about),+);

                fn execute(self, $store: &statekeep::Store, $subject: &$Subject) -> statekeep::Result<$Reply> {
                    let $Name { $($field),* } = self;
                    $alone
                }
            }
        )*

        pub fn execute(
            verb: &str,
            from: &impl $crate::Arguments,
            store: &statekeep::Store,
            subject: &$Subject,
        ) -> $crate::Reply {
            use $crate::{Argument, Request};
            match verb {
                $($verb => $crate::requests::unless_null(&$Name::read(from, "")?.execute(store, subject)?),)*
                _ => Err($crate::unknown(verb)),
            }
        }

        #[allow(unused_variables)]
        pub fn stage(
            verb: &str,
            from: &impl $crate::Arguments,
            $store: &statekeep::Store,
            $subject: &$Subject,
            $tx: &mut statekeep::Transaction,
        ) -> $crate::Reply {
            $(if verb == $verb {
                let $Name { $($field),* } = $crate::Argument::read(from, "")?;
                $(return $crate::requests::unless_null(&$staged?);)?
            })*
            Err($crate::unknown(verb))
        }
    };
}

pub mod collection;
pub mod document;
pub mod file;
pub mod kit;
pub mod log;
pub mod remote;
pub mod search;
pub mod store;

/// `()` and `None` are no reply, which JavaScript tells from `null`.
fn unless_null(value: &impl serde::Serialize) -> crate::Reply {
    Ok(crate::reply(value)?.filter(|json| json != "null"))
}
