//! The bodies of the targets in `fuzz/`. Each takes any bytes, and panics if a promise breaks.
//!
//! Only `cargo fuzz` builds this, and the tests, which run each target on its seeds.

mod dotenv;
mod formats;
mod index;
mod journal;
mod json;
mod salvage;
mod simulated_log;

pub use dotenv::dotenv;
pub use formats::{json5, toml, yaml};
pub use index::index;
pub use journal::journal;
pub use json::json;
pub use salvage::salvage;

/// An input is a file's bytes, then the arguments of edits, with this byte between them.
const SEPARATOR: u8 = 0x1f;

fn file_and_arguments(input: &[u8]) -> (&[u8], Vec<&str>) {
    let mut parts = input.split(|byte| *byte == SEPARATOR);
    (parts.next().unwrap_or_default(), parts.filter_map(|part| str::from_utf8(part).ok()).collect())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Runs a target on each of its seeds, and on seeded changes of them.
    fn run_on_seeds(name: &str, target: fn(&[u8]), changes: u32) {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/seeds").join(name);
        for entry in std::fs::read_dir(seeds).unwrap() {
            let seed = std::fs::read(entry.unwrap().path()).unwrap();
            target(&seed);
            let mut random = fastrand::Rng::with_seed(1);
            for _ in 0..changes {
                let mut input = seed.clone();
                for _ in 0..random.u8(1..4) {
                    input[random.usize(..seed.len())] = seed[random.usize(..seed.len())];
                }
                target(&input);
            }
        }
    }

    #[test]
    fn dotenv() {
        run_on_seeds("dotenv", super::dotenv, 100);
    }

    #[test]
    fn json() {
        run_on_seeds("json", super::json, 100);
    }

    #[test]
    fn json5() {
        run_on_seeds("json5", super::json5, 100);
    }

    #[test]
    fn toml() {
        run_on_seeds("toml", super::toml, 100);
    }

    #[test]
    fn yaml() {
        run_on_seeds("yaml", super::yaml, 100);
    }

    #[test]
    fn salvage() {
        run_on_seeds("salvage", super::salvage, 30);
    }

    #[test]
    fn journal() {
        run_on_seeds("journal", super::journal, 5);
    }

    #[test]
    fn index() {
        run_on_seeds("index", super::index, 10);
    }
}
