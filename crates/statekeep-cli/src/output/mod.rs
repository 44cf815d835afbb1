//! Data on stdout, and everything else on stderr, for people or as JSON.

mod printable;
mod progress;
mod report;
mod snippet;
mod table;
mod units;

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use statekeep::{App, Code, Error, Level, Result, Warning};

pub use printable::{printable, printable_lines};
use snippet::Quotable;
pub use table::{Cell, Table};
pub use units::{counted, size};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

pub fn level_cell(level: Level) -> Cell {
    match level {
        Level::Ok => Cell::styled("ok", GOOD),
        Level::Warning => Cell::styled("warning", DOUBTFUL),
        Level::Error => Cell::styled("error", BAD),
    }
}

#[derive(Clone)]
pub struct Output {
    pub json: bool,
    pub quiet: bool,
    closed: Arc<AtomicBool>,
    quotable: Arc<Mutex<Quotable>>,
    app: Arc<OnceLock<App>>,
}

impl Output {
    pub fn new(json: bool, quiet: bool) -> Output {
        Output {
            json,
            quiet,
            closed: Arc::default(),
            quotable: Arc::default(),
            app: Arc::default(),
        }
    }

    /// From now on, the commands in hints and notes name this app's store.
    pub fn complete_commands_for(&self, app: App) {
        self.app.get_or_init(|| app);
    }

    /// The text with the options that make its commands act on the app's store.
    pub fn completed(&self, text: &str) -> String {
        self.app.get().map_or_else(|| text.to_owned(), |app| app.complete_commands(text))
    }

    /// Prints `value` under `--json`, and otherwise leaves it to `for_people`.
    pub fn result(
        &self,
        value: &impl Serialize,
        for_people: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.json { self.print_json(value) } else { for_people() }
    }

    /// As `result`, for a change that people need only a note about.
    pub fn done(&self, value: &impl Serialize, note: impl Display) -> Result<()> {
        self.note(note);
        self.result(value, || Ok(()))
    }

    /// Prints one line of JSON, with or without `--json`.
    pub fn print_json(&self, value: &impl Serialize) -> Result<()> {
        self.data(serde_json::to_vec(value).map_err(|cause| {
            Error::new(Code::Invalid, format!("the result cannot be written as JSON: {cause}"))
        })?)
    }

    /// Prints stored text and a newline: exactly, unless stdout is a terminal.
    pub fn data(&self, text: impl AsRef<[u8]>) -> Result<()> {
        let mut stream = self.stream();
        stream.line(text)?;
        stream.flush()
    }

    /// For many lines of data. It is buffered, so end with [`Stream::flush`].
    pub fn stream(&self) -> Stream<'_> {
        let stdout = io::stdout();
        Stream {
            out: self,
            is_terminal: stdout.is_terminal(),
            writer: BufWriter::with_capacity(64 << 10, stdout),
        }
    }

    /// For many lines for people. It is buffered unless stdout is a terminal.
    pub fn styled_stream(&self) -> StyledStream<'_> {
        StyledStream { out: self, text: String::new(), is_terminal: io::stdout().is_terminal() }
    }

    /// Prints one line for people on stdout.
    pub fn line(&self, text: impl Into<Cell>) -> Result<()> {
        self.styled(&format!("{}\n", text.into()))
    }

    pub fn table(&self, table: &Table) -> Result<()> {
        self.styled(&table.to_string())
    }

    fn styled(&self, text: &str) -> Result<()> {
        let mut stdout = anstream::stdout();
        self.sent(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
    }

    fn sent(&self, result: io::Result<()>) -> Result<()> {
        result.map_err(|cause| {
            self.closed.fetch_or(cause.kind() == ErrorKind::BrokenPipe, Ordering::Relaxed);
            Error::io("write", "stdout", cause)
        })
    }

    /// Whether the reader of stdout has gone, in which case an error is not worth telling.
    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Tells people what was done, on stderr. It is silent under `--json` and `--quiet`.
    pub fn note(&self, text: impl Display) {
        if !self.json && !self.quiet {
            tell(&format!("{}\n", printable(&self.completed(&text.to_string()))));
        }
    }

    /// Whether to draw a progress bar.
    pub fn shows_progress(&self) -> bool {
        !self.json && !self.quiet && io::stderr().is_terminal()
    }

    pub fn warning(&self, warning: &Warning) {
        if !self.quiet {
            let warning = &mut warning.clone();
            warning.hint = warning.hint.as_deref().map(|hint| self.completed(hint));
            tell(&if self.json {
                report::json("warning", warning)
            } else {
                report::warning(warning)
            });
        }
    }

    /// Prints an error. A command that returns one need not call this.
    pub fn error(&self, error: &Error) {
        let hint = error.hint().map(|hint| self.completed(hint));
        let error = &hint.into_iter().fold(error.clone(), Error::with_hint);
        if self.json {
            return tell(&report::json("error", error));
        }
        let snippet = self.quotable().snippet(error);
        tell(&report::error(error, snippet));
    }

    /// Lets a syntax error in this file show its line with a caret. The file must not be secret.
    pub fn may_quote_file(&self, path: &Path) {
        self.quotable().files.push(path.to_owned());
    }

    /// Likewise for text that the user gave, whose errors name no file, or name `path`.
    pub fn may_quote_text(&self, path: Option<&Path>, text: impl Into<Arc<str>>) {
        self.quotable().texts.push((path.map(Path::to_owned), text.into()));
    }

    fn quotable(&self) -> std::sync::MutexGuard<'_, Quotable> {
        self.quotable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// If stderr fails there is nowhere left to say so.
fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub struct Stream<'a> {
    out: &'a Output,
    is_terminal: bool,
    writer: BufWriter<io::Stdout>,
}

impl Stream<'_> {
    /// Writes stored text as it is. A terminal gets JSON's escapes for control characters.
    pub fn write(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        let written = match self.is_terminal {
            true => self
                .writer
                .write_all(printable_lines(&String::from_utf8_lossy(text.as_ref())).as_bytes()),
            false => self.writer.write_all(text.as_ref()),
        };
        self.out.sent(written)
    }

    pub fn line(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.write(text)?;
        self.write("\n")
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.sent(self.writer.flush())
    }
}

pub struct StyledStream<'a> {
    out: &'a Output,
    text: String,
    is_terminal: bool,
}

impl StyledStream<'_> {
    pub fn line(&mut self, cells: &[Cell]) -> Result<()> {
        self.text.extend(cells.iter().map(Cell::to_string));
        self.text.push('\n');
        if self.is_terminal || self.text.len() >= 64 << 10 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.styled(&std::mem::take(&mut self.text))
    }
}
