//! Parsing a `.env` file.

use statekeep::Env;

use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::report::Figures;
use crate::setting::Ground;

const LINES: usize = 5000;
/// One line in ten is a comment.
const KEYS: usize = LINES / 10 * 9;

pub fn parse(_: &Ground) -> Outcome<Figures> {
    let text = file_of(LINES);
    expect(Env::parse(text.as_bytes())?.keys().len(), KEYS)?;
    let last = format!("SERVICE_{}_KEY", LINES - 1);
    let mut ours = || timed(1, || expect(Env::parse(text.as_bytes())?.get(&last).is_some(), true));
    let mut theirs = || {
        let pairs = || dotenvy::from_read_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
        timed(1, || expect(pairs()?.len(), KEYS))
    };
    let [ours, theirs] = race(51, [&mut ours, &mut theirs])?;
    Ok([ours.against("dotenvy", &theirs, "Parse a 5,000-line `.env`").must_reach(5.0)].into())
}

fn file_of(lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(4);
    let line = |nth| match nth % 10 {
        0 => format!("# The settings of service {nth}\n"),
        1 | 2 => format!("SERVICE_{nth}_URL=\"https://example.com/{:x}?a=1\"\n", random.u64(..)),
        3 => format!("export SERVICE_{nth}_NAME='service number {nth}'\n"),
        _ => format!("SERVICE_{nth}_KEY=sk-{:032x}\n", random.u128(..)),
    };
    (0..lines).map(line).collect()
}
