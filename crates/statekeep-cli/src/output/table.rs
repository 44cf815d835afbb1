//! Aligned columns for people.

use std::fmt;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{STRONG, printable};

/// One very long value must not push the other rows' columns off the screen.
const WIDEST_COLUMN: usize = 72;

/// Text that is safe for a terminal, and its style.
pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl AsRef<str>, style: Style) -> Cell {
        Cell { text: printable(text.as_ref()).into_owned(), style }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Cell {
        Cell::styled(text, Style::new())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{:#}", self.style, self.text, self.style)
    }
}

pub struct Table(Vec<Vec<Cell>>);

impl Table {
    /// With no headings, it has no heading row.
    pub fn new(headings: &[&str]) -> Table {
        let row: Vec<_> = headings.iter().map(|heading| Cell::styled(heading, STRONG)).collect();
        Table(if row.is_empty() { Vec::new() } else { vec![row] })
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.0.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.0.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in self.0.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = cell.text.width().min(WIDEST_COLUMN).max(widths[column]);
        }
        for row in &self.0 {
            let mut padding = 0;
            for (cell, width) in row.iter().zip(&widths) {
                if !cell.text.is_empty() {
                    write!(f, "{:1$}{cell}", "", std::mem::take(&mut padding))?;
                }
                padding += width.saturating_sub(cell.text.width()) + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
