//! What the host needs to show a stored value through a schema or a model of its own.

use statekeep_protocol::{Arguments, Fields, Reply, reply, unknown};

pub fn call(verb: &str, request: &Fields) -> Reply {
    let json = |key| request.value(key).map(|it| it.get());
    match verb {
        "carry_change" => {
            let (stored, whole) = (json("stored")?, request.flag("whole")?);
            reply(&statekeep::internal::carry_change(
                stored,
                json("before")?,
                json("after")?,
                whole,
            )?)
        }
        "keys" => {
            let path = request.path("path")?.map_or_else(|| request.text("path"), Ok)?;
            reply(&statekeep::internal::keys_of_path(json("value")?, &path)?)
        }
        _ => Err(unknown(verb)),
    }
}
