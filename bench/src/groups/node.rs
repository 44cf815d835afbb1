//! The Node package against conf. A script beside the package does the measuring.

use std::process::Command;

use crate::Outcome;
use crate::report::Figures;
use crate::setting::{Ground, installed, output, root};

pub fn against_conf(ground: &Ground) -> Outcome<Figures> {
    let mut node = Command::new(installed("node")?);
    node.current_dir(root()).args(["bindings/node/bench/conf.mjs", "--dir"]).arg(ground.dir());
    Ok(serde_json::from_slice(&output(node.args(ground.is_quick.then_some("--quick")))?)?)
}
