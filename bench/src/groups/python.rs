//! How long asyncio's loop stands still. A script beside the package does the measuring.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;

use crate::Outcome;
use crate::report::Figures;
use crate::setting::{Ground, beside_us, installed, output, root};

pub fn loop_stall(ground: &Ground) -> Outcome<Figures> {
    let source = root().join("bindings/python");
    output(ground.program("cp", &["-R"]).arg(source.join("statekeep")).arg("."))?;
    let module = beside_us(&format!("{DLL_PREFIX}statekeep_python{DLL_SUFFIX}"))?;
    fs::copy(module, ground.path("statekeep/_native.abi3.so"))?;

    let mut python = ground.program(installed("python3")?, &[]);
    python.env("PYTHONPATH", ground.dir()).env("TMPDIR", ground.dir());
    Ok(serde_json::from_slice(&output(python.arg(source.join("bench/stall.py")))?)?)
}
