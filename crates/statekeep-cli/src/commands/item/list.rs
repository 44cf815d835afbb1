use super::{Listed, field, key_of};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

/// List the items, with the built-ins that are not written yet
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let list = self.listed.inspect(cx, &cx.app()?)?;
        let items = list.list()?;
        cx.out.result(&items, || {
            if items.is_empty() {
                cx.out.note(format_args!("{} has no items.", list.name()));
                return Ok(());
            }
            let outdated = list.outdated()?;
            let mut table = Table::new(&["KEY", "ORIGIN"]);
            for item in &items {
                let key = key_of(&list, item);
                let origin = match field(item, "builtin").as_deref() {
                    _ if outdated.contains(&key) => "built-in, outdated",
                    Some("true") => "built-in",
                    _ => "user",
                };
                table.row([key.into(), origin.into()]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
