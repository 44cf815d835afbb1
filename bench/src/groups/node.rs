//! The Node package against conf. A script beside the package does the measuring.

use std::process::Command;

use crate::Outcome;
use crate::report::Figures;
use crate::setting::{Ground, installed, output, root};

pub fn against_conf(ground: &Ground) -> Outcome<Figures> {
    let mut node = Command::new(installed("node")?);
    node.current_dir(root()).args(["bindings/node/bench/conf.mjs", "--dir"]).arg(ground.dir());
    let rows = output(node.args(ground.is_quick.then_some("--quick")))?;
    let mut figures: Figures = serde_json::from_slice(&rows)?;
    figures.extend(super::sessions::sum_in_node(ground)?);
    Ok(figures)
}
