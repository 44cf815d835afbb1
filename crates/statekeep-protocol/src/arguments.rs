//! Where a request's arguments come from, and how each type of argument is read and described.

use std::borrow::Cow;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use statekeep::log::Cursor;
use statekeep::{Error, Operations, Query, Result, Side};

use crate::{Json, schemas, usage};

/// A call's arguments by name: the members of a JSON object, or the parts of an HTTP request.
pub trait Arguments {
    fn optional_text(&self, name: &str) -> Result<Option<Cow<'_, str>>>;
    fn optional_flag(&self, name: &str) -> Result<Option<bool>>;
    fn count(&self, name: &str) -> Result<Option<u64>>;
    fn texts(&self, name: &str) -> Result<Vec<String>>;
    /// A query that has only these conditions.
    fn conditions(&self, name: &str) -> Result<Query>;
    fn json(&self, name: &str) -> Result<Json>;
    /// JSON that is not yet checked, for an argument that parses it anyway.
    fn unparsed(&self, name: &str) -> Result<&[u8]>;

    fn text(&self, name: &str) -> Result<Cow<'_, str>> {
        self.optional_text(name)?.ok_or_else(|| usage(format!("{name} must be a string")))
    }

    fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.optional_flag(name)?.unwrap_or(false))
    }

    fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.optional_text(name)?.map(|text| text.parse()).transpose()
    }
}

/// One argument, or a group of them that [`arguments!`](crate::arguments!) defines.
pub trait Argument: Sized {
    fn read(from: &impl Arguments, name: &str) -> Result<Self>;
    fn parameters(name: &'static str, about: &'static str) -> Vec<Parameter>;
}

pub struct Parameter {
    pub name: &'static str,
    pub about: &'static str,
    pub is_required: bool,
    /// Whether it is JSON of any size, which over HTTP is the body.
    pub is_json: bool,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Parameter {
    pub fn optional<T: JsonSchema>(name: &'static str, about: &'static str) -> Parameter {
        let schema = SchemaGenerator::subschema_for::<T>;
        Parameter { name, about, is_required: false, is_json: false, schema }
    }

    pub fn required<T: JsonSchema>(name: &'static str, about: &'static str) -> Parameter {
        Parameter { is_required: true, ..Parameter::optional::<T>(name, about) }
    }

    fn json<T: JsonSchema>(name: &'static str, about: &'static str) -> Parameter {
        Parameter { is_json: true, ..Parameter::required::<T>(name, about) }
    }
}

/// Makes types arguments: `Type, how to describe it, |from, name| how to read it;`.
#[macro_export]
macro_rules! argument_types {
    ($($Type:ty, $kind:ident $Shape:ty, |$from:ident, $name:ident| $read:expr;)*) => {$(
        impl $crate::Argument for $Type {
            fn read($from: &impl $crate::Arguments, $name: &str) -> statekeep::Result<Self> {
                $read
            }

            fn parameters(name: &'static str, about: &'static str) -> Vec<$crate::Parameter> {
                vec![$crate::Parameter::$kind::<$Shape>(name, about)]
            }
        }
    )*};
}

argument_types! {
    String, required String, |from, name| from.text(name).map(Cow::into_owned);
    Option<String>, optional String, |from, name| Ok(from.optional_text(name)?.map(Cow::into_owned));
    Vec<String>, optional Vec<String>, |from, name| from.texts(name);
    Option<u64>, optional u64, |from, name| from.count(name);
    Option<Cursor>, optional String, |from, name| from.parsed(name);
    bool, optional bool, |from, name| from.flag(name);
    Side, required Side, |from, name| match &*from.text(name)? {
        "mine" => Ok(Side::Mine),
        "theirs" => Ok(Side::Theirs),
        _ => Err(usage(format!("{name} must be \"mine\" or \"theirs\""))),
    };
    Query, optional Vec<String>, |from, name| from.conditions(name);
    Json, json Json, |from, name| from.json(name);
    Operations, json Vec<schemas::Operation>, |from, name| Operations::parse(from.unparsed(name)?);
}

impl Argument for () {
    fn read(_: &impl Arguments, _: &str) -> Result<()> {
        Ok(())
    }

    fn parameters(_: &'static str, _: &'static str) -> Vec<Parameter> {
        Vec::new()
    }
}

/// Defines groups of arguments. A field that is itself a group adds its own fields.
#[macro_export]
macro_rules! arguments {
    ($(
        $(#[doc = $about:literal])*
        $public:vis struct $Name:ident { $($(#[doc = $doc:literal])* $field:ident: $Type:ty),* $(,)? }
    )*) => {$(
        $(#[doc = $about])*
        $public struct $Name { $($(#[doc = $doc])* pub $field: $Type),* }

        #[allow(unused_variables)]
        impl $crate::Argument for $Name {
            fn read(from: &impl $crate::Arguments, _: &str) -> statekeep::Result<Self> {
                Ok($Name { $($field: $crate::Argument::read(from, $crate::name_of!($field))?),* })
            }

            fn parameters(_: &'static str, _: &'static str) -> Vec<$crate::Parameter> {
                let groups: Vec<Vec<$crate::Parameter>> = vec![$(
                    <$Type as $crate::Argument>::parameters($crate::name_of!($field), concat!($($doc),*))
                ),*];
                groups.into_iter().flatten().collect()
            }
        }
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! name_of {
    ($field:ident) => {
        stringify!($field).trim_start_matches("r#")
    };
}
