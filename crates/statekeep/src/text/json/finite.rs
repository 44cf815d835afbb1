//! A serializer that writes nothing. It notes the nulls, and fails on a number that JSON cannot hold.

use std::cell::RefCell;

use serde::ser::{self, Error as _, Serialize};
use serde_json::Error;

type Checked = Result<(), Error>;

/// For each null that `value` is written with, in order, whether it is a `None`.
pub(super) fn nulls_of<T: Serialize + ?Sized>(value: &T) -> Result<Vec<bool>, Error> {
    let nulls = RefCell::default();
    value.serialize(Finite(&nulls)).map(|()| nulls.take())
}

#[derive(Clone, Copy)]
struct Finite<'a>(&'a RefCell<Vec<bool>>);

/// Methods that go on with this serializer, whatever their arguments are.
macro_rules! open {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<Self, Error> { Ok(self) })*
    };
}

/// Methods that succeed, whatever their arguments are.
macro_rules! accept {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self, $(_: $argument),*) -> Checked { Ok(()) })*
    };
}

/// Methods that check their last argument.
macro_rules! descend {
    ($receiver:ty; $($method:ident($($argument:ty),*))*) => {
        $(fn $method<T>(self: $receiver, $(_: $argument,)* value: &T) -> Checked
        where
            T: Serialize + ?Sized,
        {
            value.serialize(Finite(self.0))
        })*
    };
}

macro_rules! compound {
    ($($name:ident { $($methods:tt)* })*) => {
        $(impl ser::$name for Finite<'_> {
            type Ok = ();
            type Error = Error;
            descend!(&mut Self; $($methods)*);
            accept!(end());
        })*
    };
}

impl ser::Serializer for Finite<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() { Ok(()) } else { Err(Error::custom("a number is NaN or infinite")) }
    }

    fn serialize_none(self) -> Checked {
        self.0.borrow_mut().push(true);
        Ok(())
    }

    fn serialize_unit(self) -> Checked {
        self.0.borrow_mut().push(false);
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Checked {
        self.serialize_unit()
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_bool(bool) serialize_char(char)
        serialize_str(&str) serialize_bytes(&[u8])
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    open! {
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(&'static str, usize) serialize_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
    }

    descend! { Self;
        serialize_some() serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    }
}

compound! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
