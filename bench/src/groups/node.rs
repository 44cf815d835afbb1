//! The Node package against conf. A script beside the package does the measuring.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::process::Command;

use crate::Outcome;
use crate::report::Figures;
use crate::setting::{Ground, beside_us, installed, output, root};

pub fn against_conf(ground: &Ground) -> Outcome<Figures> {
    let (package, program) = (root().join("bindings/node"), installed("node")?);
    output(Command::new(&program).arg(package.join("build.mjs")).arg(package.join("dist")))?;
    let addon = beside_us(&format!("{DLL_PREFIX}statekeep_node{DLL_SUFFIX}"))?;
    fs::copy(addon, package.join("dist/statekeep.node"))?;

    let mut node = Command::new(program);
    node.arg(package.join("bench/conf.mjs")).args(["--no-build", "--dir"]).arg(ground.dir());
    let rows = output(node.args(ground.is_quick.then_some("--quick")))?;
    let mut figures: Figures = serde_json::from_slice(&rows)?;
    figures.extend(super::sessions::sum_in_node(ground)?);
    Ok(figures)
}
