//! Timing contestants in turns, so that whatever else the machine does hits them alike.

use std::fmt::Debug;
use std::time::Instant;

use crate::Outcome;
use crate::report::Row;

/// Does one round's work, and gives the microseconds that one operation took.
pub type Contestant<'a> = &'a mut dyn FnMut() -> Outcome<f64>;

/// One contestant's result in each round.
#[derive(Default)]
pub struct Times(Vec<f64>);

/// Each round starts with the next contestant.
pub fn race<const N: usize>(rounds: usize, contestants: [Contestant; N]) -> Outcome<[Times; N]> {
    let mut times: [Times; N] = std::array::from_fn(|_| Times::default());
    for round in 0..rounds {
        for turn in (round..round + N).map(|turn| turn % N) {
            times[turn].0.push(contestants[turn]()?);
        }
    }
    Ok(times)
}

/// The microseconds that `work` takes for each of its operations.
pub fn timed(operations: usize, work: impl FnOnce() -> Outcome) -> Outcome<f64> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed().as_secs_f64() * 1e6 / operations as f64)
}

/// A contestant that did other work than it was given has no time.
pub fn expect<T: PartialEq + Debug>(found: T, wanted: T) -> Outcome {
    if found == wanted { Ok(()) } else { Err(format!("found {found:?}, not {wanted:?}").into()) }
}

impl Times {
    pub fn median(&self) -> f64 {
        median(self.0.clone())
    }

    /// The ratio is the median of the rounds' ratios.
    pub fn against(&self, peer: &str, theirs: &Times, work: &str) -> Row {
        Row {
            work: work.to_owned(),
            peer: peer.to_owned(),
            ours_us: self.median(),
            peer_us: theirs.median(),
            ratio: median(theirs.0.iter().zip(&self.0).map(|(peer, ours)| peer / ours).collect()),
            ..Row::default()
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
