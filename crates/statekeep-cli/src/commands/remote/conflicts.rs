use statekeep::{Side, SyncConflict};

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table};

const MAX_CHARS_SHOWN: usize = 36;

/// List this machine's sync conflicts; --json has both sides in full
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let conflicts = cx.app()?.inspect()?.conflicts()?;
        cx.out.result(&conflicts, || {
            if conflicts.is_empty() {
                cx.out.note("There is no conflict");
                return Ok(());
            }
            let mut table = Table::new(&["ID", "NAME", "PATH", "MINE", "THEIRS", "KEPT"]);
            for it in &conflicts {
                let place =
                    [&it.id, &it.name, it.path.as_deref().unwrap_or_default()].map(Cell::from);
                let kept = if it.kept == Side::Mine { "mine" } else { "theirs" };
                table.row(place.into_iter().chain([
                    shown(it, Side::Mine),
                    shown(it, Side::Theirs),
                    kept.into(),
                ]));
            }
            cx.out.table(&table)?;
            for (id, copy) in conflicts.iter().filter_map(|it| Some((&it.id, it.copy.as_ref()?))) {
                cx.out.note(format_args!("The file that gave way in {id} is {copy}"));
            }
            cx.out
                .note(cx.out.completed(
                    "Settle one with `statekeep remote resolve ID --mine`, or --theirs",
                ));
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}

fn shown(conflict: &SyncConflict, side: Side) -> Cell {
    let json = if side == Side::Mine { &conflict.mine } else { &conflict.theirs }.get();
    match json.char_indices().nth(MAX_CHARS_SHOWN) {
        _ if conflict.removed == Some(side) => Cell::styled("removed", FAINT),
        Some((end, _)) => format!("{}…", &json[..end]).into(),
        None => json.into(),
    }
}
