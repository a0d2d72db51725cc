//! Text in aligned columns.

use std::fmt;

/// A longer cell sticks out, so that one huge cell cannot make every row huge.
const MAX_WIDTH: usize = 120;

/// Rows under a heading. A column is aligned to the right if its heading starts with `>`.
pub struct Table {
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let titles = headings
            .iter()
            .map(|heading| heading.trim_start_matches('>').to_owned());
        Self {
            right_aligned: headings
                .iter()
                .map(|heading| heading.starts_with('>'))
                .collect(),
            rows: vec![titles.collect()],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
                .min(MAX_WIDTH)
        };
        let columns: Vec<_> = self.right_aligned.iter().zip((0..).map(width)).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&columns).map(|(cell, &(&right, width))| {
                if right {
                    format!("{cell:>width$}")
                } else {
                    format!("{cell:width$}")
                }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        f.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
