use statekeep::{Collection, Result};

use super::{Json, Listed, key_of};
use crate::context::Context;
use crate::exit::Outcome;

/// Merge a release's changes into built-ins; where you changed a field too, yours stays
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
    /// The item's key [default: every outdated item]
    key: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, listed) = (cx.app()?, &self.listed);
        let upgrade = |list: &Collection<Json>| -> Result<Vec<Json>> {
            Ok(list.upgrade(self.key.as_deref())?.into_iter().map(|it| it.item).collect())
        };
        match &self.key {
            Some(key) => {
                let one = |list: &Collection<Json>| Ok(upgrade(list)?.pop());
                listed.write(cx, &app, one, |_, _| format!("{key} is now up to date"))
            }
            None => listed.write(cx, &app, upgrade, |list, items| {
                let keys: Vec<_> = items.iter().map(|item| key_of(list, item)).collect();
                match keys.join(", ") {
                    none if none.is_empty() => "Nothing is outdated".to_owned(),
                    keys => format!("Upgraded {keys}"),
                }
            }),
        }
    }
}
