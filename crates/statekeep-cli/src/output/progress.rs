//! Showing on a terminal that long work goes on.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Output;

impl Output {
    /// A bar of bytes, which goes when it is dropped.
    pub fn progress_bar(&self) -> ProgressBar {
        self.indicator("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
    }

    /// For work that cannot tell how far it is.
    pub fn spinning<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner = self.indicator("{msg} {spinner} {elapsed}").with_message(stage);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        work()
    }

    fn indicator(&self, template: &str) -> ProgressBar {
        let bar =
            if self.shows_progress() { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template(template);
        bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear)
    }
}
