//! What is measured, in groups that can be run alone.

mod appends;
mod bulk;
mod commands;
mod documents;
mod env;
mod growth;
mod limit;
mod node;
mod python;
mod reads;
mod remote;
mod sessions;

use crate::Outcome;
use crate::report::Figures;
use crate::setting::Ground;

pub struct Group {
    pub name: &'static str,
    /// Whether it runs on the second filesystem too.
    pub writes: bool,
    pub measure: fn(&Ground) -> Outcome<Figures>,
}

pub const GROUPS: &[Group] = &[
    Group { name: "append", writes: true, measure: appends::alone },
    Group { name: "threads", writes: true, measure: appends::from_threads },
    Group { name: "processes", writes: true, measure: appends::from_processes },
    Group { name: "buffered", writes: true, measure: appends::buffered },
    Group { name: "bulk", writes: true, measure: bulk::load_then_batches },
    Group { name: "documents", writes: true, measure: documents::set },
    Group { name: "reads", writes: false, measure: reads::all },
    Group { name: "sessions", writes: false, measure: sessions::search_and_list },
    Group { name: "node", writes: false, measure: node::against_conf },
    Group { name: "asyncio", writes: false, measure: python::loop_stall },
    Group { name: "env", writes: false, measure: env::parse },
    Group { name: "startup", writes: false, measure: commands::start_up },
    Group { name: "filter", writes: false, measure: commands::filter },
    Group { name: "backup", writes: false, measure: commands::back_up },
    Group { name: "remote", writes: false, measure: remote::against_litestream },
    Group { name: "remote-size", writes: false, measure: remote::at_scale },
    Group { name: "growth", writes: false, measure: growth::tenfold },
];
