//! The layout of a table for a terminal.

use comfy_table::{CellAlignment, LineStyle, Table, TableStyle};
use convlab_lab::text;

/// A table under its heading and above its notes. All of its text is made printable here.
#[derive(Default)]
pub struct Sheet {
    pub heading: Vec<String>,
    /// A title that starts with `>` is that of a column of numbers, aligned to the right.
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
}

impl Sheet {
    pub fn new(heading: Vec<String>, columns: &[&str]) -> Self {
        let columns = columns.iter().map(|&title| title.to_owned()).collect();
        Self { heading, columns, ..Self::default() }
    }

    /// Adds a column at the right, with a dash for each missing cell.
    pub fn add_column(&mut self, title: &str, cells: impl Iterator<Item = Option<String>>) {
        for (row, cell) in self.rows.iter_mut().zip(cells) {
            row.resize(self.columns.len(), String::new());
            row.push(or_dash(cell));
        }
        self.columns.push(title.to_owned());
    }

    pub fn render(&self) -> String {
        let mut table = Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
        table.set_header(
            self.columns.iter().map(|title| text::printable(title.trim_start_matches('>'))),
        );
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|cell| text::printable(cell))));
        for (column, title) in table.column_iter_mut().zip(&self.columns) {
            column.set_padding((0, 2));
            if title.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let paragraph =
            |lines: &[String]| lines.iter().map(|line| text::printable(line) + "\n").collect();
        let mut paragraphs: Vec<String> =
            vec![paragraph(&self.heading), table.trim_fmt() + "\n", paragraph(&self.notes)];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.join("\n")
    }
}

/// A cell, or the dash that stands for a missing one.
pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".to_owned())
}
