use std::collections::BTreeMap;

use serde::Serialize;

use super::Masking;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

/// List the keys that files define, and the layer that each value comes from
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    masking: Masking,
}

#[derive(Serialize)]
struct Listed<'a> {
    value: String,
    layer: &'a str,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let env = cx.app()?.env()?;
        let describe = |key| {
            let value = self.masking.show(&env.get(key)?).to_owned();
            Some((key, Listed { value, layer: env.layer_of(key)? }))
        };
        let listing: BTreeMap<_, _> = env.keys().into_iter().filter_map(describe).collect();
        cx.out.result(&listing, || {
            if listing.is_empty() {
                cx.out.note("No file defines a key. Add one with `statekeep env set KEY`.");
                return Ok(());
            }
            let mut table = Table::new(&["KEY", "LAYER", "VALUE"]);
            for (key, listed) in &listing {
                table.row([key.into(), listed.layer.into(), (&listed.value).into()]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
