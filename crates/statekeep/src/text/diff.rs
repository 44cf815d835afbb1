//! How texts differ.
//!
//! Each use of `similar::TextDiff` compiles all of its algorithms again, which is about 300 KB.

use std::time::Duration;

use similar::algorithms::{Capture, myers};

/// Past this, a difference is still right, though it may not be the shortest.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The changed lines, under a header if the two texts have labels.
pub fn unified_diff(old: &str, new: &str, labels: Option<[&str; 2]>) -> String {
    let lines = similar::TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let mut diff = lines.unified_diff();
    if let Some([old, new]) = labels {
        diff.header(old, new);
    }
    diff.to_string()
}

/// From 0 for two words with nothing in common, to 1 for equal ones.
pub(crate) fn similarity(one: &str, other: &str) -> f32 {
    let [one, other] = [one, other].map(|word| Vec::from_iter(word.chars().take(256)));
    let mut edits = Capture::new();
    let Ok(()) = myers::diff(&mut edits, &one, 0..one.len(), &other, 0..other.len());
    similar::diff_ratio(edits.ops(), one.len(), other.len())
}
