//! Searching, listing and adding up 2,000 logs of 50 messages.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use statekeep::log::{Pattern, Search};

use super::commands::printing;
use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::Record;
use crate::report::Figures;
use crate::setting::{Ground, installed, output, root};
use crate::sqlite::Sqlite;

const MESSAGES: usize = 50;
const ROUNDS: usize = 21;
/// One message in a thousand has it, with a capital.
const RARE_WORD: &str = "zeppelin";
const WORDS: &str = "the agent read a file and wrote test which failed because its path was \
    missing again function returns value \"quoted\" src/main.rs café error\n\n line\n size";

/// Writes the logs as their app would, and hands each message to `take`.
pub fn write(ground: &Ground, store: &str, logs: usize, mut take: impl FnMut(Record)) -> Outcome {
    let (mut random, words) = (fastrand::Rng::with_seed(3), Vec::from_iter(WORDS.split(' ')));
    let folder = ground.path(store).join("talks");
    fs::create_dir_all(&folder)?;
    for log in 0..logs {
        let mut lines = String::new();
        for n in log * MESSAGES..(log + 1) * MESSAGES {
            let chosen = (0..random.usize(20..240)).filter_map(|_| random.choice(&words).copied());
            let text =
                Vec::from_iter(chosen.chain((n % 1000 == 7).then_some("Zeppelin"))).join(" ");
            let role = ["user", "model"][n % 2];
            let usage = json!({"in": random.u16(..9000), "out": n % 100});
            let message =
                json!({"id": format!("{n:032x}"), "role": role, "text": text, "usage": usage});
            lines += &format!("{message}\n");
            take(serde_json::value::to_raw_value(&message)?);
        }
        fs::write(folder.join(format!("{log:06}.jsonl")), lines)?;
    }
    Ok(())
}

pub fn search_and_list(ground: &Ground) -> Outcome<Figures> {
    let logs = ground.sized(2000);
    let mut messages = Vec::new();
    write(ground, "store", logs, |message| messages.push(message))?;
    let store = ground.open("store")?;
    let matches = messages.iter().filter(|message| message.get().contains("Zeppelin")).count();
    let sqlite = Sqlite::create(&ground.path("sqlite"))?;
    sqlite.append_all(&messages)?;

    let mut search =
        printing(matches, ground.statekeep("store", &["--json", "log", "search", RARE_WORD])?);
    let mut list =
        ground.statekeep("store", &["--json", "log", "list", "--details", "--select", "role"])?;
    expect(serde_json::from_slice::<Vec<Value>>(&output(&mut list)?)?.len(), logs)?;
    let mut ripgrep =
        printing(matches, ground.program(installed("rg")?, &["-i", RARE_WORD, "store/talks"]));
    let mut in_process = || {
        timed(1, || {
            let search = Search::new().containing(Pattern::text(RARE_WORD, false)?);
            expect(store.search::<Record>(&search)?.count(), matches)
        })
    };
    let mut like = || timed(1, || expect(sqlite.count_like(RARE_WORD)?, matches));
    let [search, list, ripgrep, in_process, like] = race(
        ROUNDS,
        [&mut search, &mut printing(1, list), &mut ripgrep, &mut in_process, &mut like],
    )?;
    Ok([
        search.against("`rg -i`", &ripgrep, "Search 2,000 logs with `log search`").must_reach(0.8),
        in_process.against("SQLite `LIKE`", &like, "Search 2,000 logs").must_reach(4.0),
        list.against("that `rg -i`", &ripgrep, "List them with `--details`").must_reach(0.8),
    ]
    .into())
}

/// A script beside the package does the measuring, once the package is built.
pub fn sum_in_node(ground: &Ground) -> Outcome<Figures> {
    write(ground, "store", ground.sized(2000), drop)?;
    let mut node = Command::new(installed("node")?);
    node.current_dir(root()).arg("bindings/node/bench/sessions.mjs").arg(ground.path("store"));
    Ok(serde_json::from_slice(&output(node.stdin(Stdio::null()))?)?)
}
