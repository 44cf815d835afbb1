//! Merging text by lines.

use similar::{MergeResolution, TextMerge};

use super::Side;

/// The text with the changes of both sides, or `None` if both changed the same lines.
pub(crate) fn merge_lines(base: &str, mine: &str, theirs: &str) -> Option<String> {
    let (text, is_clean) = yielding(base, mine, theirs);
    is_clean.then_some(text)
}

/// The text with the changes of both sides. Where both changed the same lines, `choose` says whose
/// stay. It gets the number of the first of them in my text, and then my lines and their lines.
pub fn merge_lines_by(
    [base, mine, theirs]: [&str; 3],
    mut choose: impl FnMut(usize, &str, &str) -> Side,
) -> String {
    let (merge, mut text) = (TextMerge::from_lines(base, mine, theirs), String::new());
    for region in merge.regions() {
        let mine = String::from_iter(region.ours_range().flat_map(|at| merge.ours_line(at)));
        let theirs = String::from_iter(region.theirs_range().flat_map(|at| merge.theirs_line(at)));
        let side = match region.resolution() {
            MergeResolution::Ours => Side::Mine,
            MergeResolution::Conflict => choose(region.ours_range().start + 1, &mine, &theirs),
            _ => Side::Theirs,
        };
        let lines = if side == Side::Mine { mine } else { theirs };
        // One side's last line may lack its end, and the other side may have added lines after it.
        if !lines.is_empty() && !text.is_empty() && !text.ends_with(['\n', '\r']) {
            text.push('\n');
        }
        text.push_str(&lines);
    }
    text
}

/// As [`merge_lines`], with their lines wherever both changed. It also says whether none did.
pub(super) fn yielding(base: &str, mine: &str, theirs: &str) -> (String, bool) {
    let mut is_clean = true;
    let text = merge_lines_by([base, mine, theirs], |_, _, _| {
        is_clean = false;
        Side::Theirs
    });
    (text, is_clean)
}
