//! Plain files. Their bytes pass to and from the host as base64.

use std::io::Read;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde_json::json;
use statekeep::{Error, PlainFile, Result, Transaction};
use statekeep_protocol::requests::file;
use statekeep_protocol::{Arguments, Fields, Reply, reply, usage};

use crate::session::Open;
use crate::{chunks, lock};

const CHUNK_BYTES: u64 = 1 << 20;

pub fn call(open: &Open, verb: &str, request: &Fields) -> Reply {
    let file = expecting(open.store.file(&request.text("name")?)?, request)?;
    match verb {
        "describe" => reply(&json!({
            "name": file.name(),
            "path": file.path().to_string_lossy(),
            "secret": file.is_secret(),
        })),
        "revision" => reply(&file.revision()?),
        "read" => open.files.add(Arc::new(Mutex::new(file.read()?))),
        "next_chunk" => {
            let (reader, mut chunk) = (open.files.get(request)?, Vec::new());
            let read = lock(&reader).by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
            read.map_err(|cause| Error::io("read", file.path(), cause))?;
            reply(&BASE64.encode(chunk))
        }
        "put" => reply(&chunks::from_host(decode, |content| file.put_from(content))?),
        _ => file::execute(verb, request, &open.store, &file),
    }
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Fields) -> Reply {
    let file = open.store.file(&request.text("name")?)?;
    match verb {
        "get" => tx.get_file(&file)?.map_or(Ok(None), |bytes| reply(&BASE64.encode(bytes))),
        "put" => tx.put_file(&file, decode(request.text("base64")?.into())?).map(|()| None),
        _ => file::stage(verb, request, &open.store, &file, tx),
    }
}

pub fn decode(text: String) -> Result<Vec<u8>> {
    BASE64.decode(text).map_err(|_| usage("a file's bytes must come as base64"))
}

fn expecting(file: PlainFile, request: &Fields) -> Result<PlainFile> {
    Ok(match request.parsed("if_revision")? {
        Some(revision) => file.if_revision(revision),
        None if request.is_null("if_revision") => file.if_absent(),
        None => file,
    })
}
