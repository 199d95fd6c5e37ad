//! A result as tables for a terminal.

use std::io::{self, Write};

use hushmath_text::printable;
use textwrap::core::display_width;

use crate::figure::Figure;
use crate::outline::paragraph;
use crate::report::Report;
use crate::table::{Block, Table};

impl Report<'_> {
    /// Writes the outputs for a person to read.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let gap = |index| if index == 0 { "" } else { "\n" };
        for (index, block) in self.blocks().iter().enumerate() {
            write!(out, "{}", gap(index))?;
            match block {
                Block::Singles(singles) => write_singles(out, singles)?,
                Block::Tables(name, tables) => {
                    writeln!(out, "{}", printable(name))?;
                    for (index, table) in tables.iter().enumerate() {
                        write!(out, "{}", gap(index))?;
                        write_rows(out, table)?;
                    }
                }
            }
        }
        self.note_withheld(out)?;
        self.attendance().map_or(Ok(()), |parties| {
            writeln!(out, "\n{}", paragraph("", &format!("(from {parties})")))
        })
    }

    /// Writes the reason for the withheld cells, if there are any.
    pub fn note_withheld(&self, out: &mut dyn Write) -> io::Result<()> {
        self.why_withheld().map_or(Ok(()), |reason| writeln!(out, "\n(withheld: {reason})"))
    }
}

/// The spaces that make `text` fill this many cells of a terminal.
pub fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(display_width(text)))
}

fn write_singles(out: &mut dyn Write, singles: &[(&str, Figure<'_>)]) -> io::Result<()> {
    let (mut name_width, mut width) = (0, Width::default());
    for (name, figure) in singles {
        name_width = name_width.max(display_width(&printable(name)));
        width.fit(figure);
    }
    singles.iter().try_for_each(|(name, figure)| {
        let mut line = String::new();
        push_label(&mut line, name, name_width);
        width.push(&mut line, figure);
        writeln!(out, "{}", line.trim())
    })
}

/// Goes over the rows twice, to measure and then to write them, and so holds only one at a time.
fn write_rows(out: &mut dyn Write, table: &Table<'_>) -> io::Result<()> {
    if table.rows().next().is_none() || table.width() == 0 {
        return writeln!(out, "  (no rows)");
    }
    let measure = |label: &str| display_width(&printable(label));
    let mut label_widths: Vec<usize> =
        table.label_headers.iter().map(|header| measure(header)).collect();
    let under_header = |column| Width { word: measure(&table.header(column)), ..Width::default() };
    let mut widths: Vec<Width> = (0..table.width()).map(under_header).collect();
    for row in table.rows() {
        for (width, label) in label_widths.iter_mut().zip(row.labels()) {
            *width = measure(label).max(*width);
        }
        for (column, width) in widths.iter_mut().enumerate() {
            width.fit(&table.figure(&row, column));
        }
    }

    let mut line = String::new();
    for (header, &width) in table.label_headers.iter().zip(&label_widths) {
        push_label(&mut line, header, width);
    }
    for (column, width) in widths.iter().enumerate() {
        width.push_before(&mut line, &table.header(column), 0);
    }
    writeln!(out, "{line}")?;
    for row in table.rows() {
        line.clear();
        for (label, &width) in table.labels(&row).zip(&label_widths) {
            push_label(&mut line, label, width);
        }
        for (column, width) in widths.iter().enumerate() {
            width.push(&mut line, &table.figure(&row, column));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn push_label(line: &mut String, label: &str, width: usize) {
    let label = printable(label);
    line.extend(["  ", &label, &padding(&label, width)]);
}

/// The room that a column needs, with its numbers' points under one another and all else flush right.
#[derive(Default)]
struct Width {
    whole: usize,
    tail: usize,
    word: usize,
}

impl Width {
    fn fit(&mut self, figure: &Figure<'_>) {
        let length = figure.text().len();
        match figure.tail() {
            Some(tail) => {
                self.whole = self.whole.max(length - tail.len());
                self.tail = self.tail.max(tail.len());
            }
            None => self.word = self.word.max(length),
        }
    }

    fn push(&self, line: &mut String, figure: &Figure<'_>) {
        let after = figure.tail().map_or(0, |tail| self.tail - tail.len());
        self.push_before(line, figure.text(), after);
    }

    /// Adds `text` so that this many spaces after it end the column.
    fn push_before(&self, line: &mut String, text: &str, spaces: usize) {
        let room = 2 + self.word.max(self.whole + self.tail) - spaces;
        line.extend(std::iter::repeat_n(' ', room.saturating_sub(text.len())));
        line.push_str(text);
        line.extend(std::iter::repeat_n(' ', spaces));
    }
}
