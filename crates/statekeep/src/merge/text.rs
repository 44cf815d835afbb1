//! Merging text by lines.

use similar::{MergeResolution, TextMerge};

/// The text with the changes of both sides, or `None` if both changed the same lines.
pub fn merge_lines(base: &str, mine: &str, theirs: &str) -> Option<String> {
    let (text, is_clean) = yielding(base, mine, theirs);
    is_clean.then_some(text)
}

/// As [`merge_lines`], with their lines wherever both changed. It also says whether none did.
pub(super) fn yielding(base: &str, mine: &str, theirs: &str) -> (String, bool) {
    let (merge, mut text) = (TextMerge::from_lines(base, mine, theirs), String::new());
    for region in merge.regions() {
        let lines: Vec<&str> = match region.resolution() {
            MergeResolution::Ours => {
                region.ours_range().flat_map(|at| merge.ours_line(at)).collect()
            }
            _ => region.theirs_range().flat_map(|at| merge.theirs_line(at)).collect(),
        };
        // One side's last line may lack its end, and the other side may have added lines after it.
        if !lines.is_empty() && !text.is_empty() && !text.ends_with(['\n', '\r']) {
            text.push('\n');
        }
        text.extend(lines);
    }
    (text, !merge.is_conflicted())
}
