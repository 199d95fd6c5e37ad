//! Categories, and whatever else rows can be grouped by. The settings here all have columns.

use std::collections::{BTreeMap, BTreeSet};

use rand::prelude::*;

use super::{Generator, Setting};
use crate::direct::scaled;
use crate::expression::Expression::{self, Call, Date, Label, List, Number};
use crate::labels::labels;

/// Every cell costs work under encryption, and with few rows most of them would be empty.
const MOST_CELLS: usize = 12;

impl Generator<'_> {
    /// A `by`, with one column or several.
    pub(super) fn groupings(&mut self, rows: &Setting) -> Expression {
        let count = self.pick(&[1, 1, 1, 2, 2, 2, 3]);
        let columns = self.few_cells(rows, count);
        self.listed(columns)
    }

    /// So many categories or conditions, with few combinations of their labels.
    pub(super) fn few_cells(&mut self, rows: &Setting, count: usize) -> Vec<Expression> {
        loop {
            let columns: Vec<_> = (0..count).map(|_| self.grouping(&rows.bare())).collect();
            let cells = columns.iter().map(|column| labels(column, self.parties).len());
            if cells.product::<usize>() <= MOST_CELLS {
                return columns;
            }
        }
    }

    /// The columns as a `by`, each of them once.
    pub(super) fn listed(&mut self, columns: Vec<Expression>) -> Expression {
        let mut columns = distinct(columns);
        if columns.len() == 1 && self.roll(6) != 0 { columns.remove(0) } else { List(columns) }
    }

    pub(super) fn two_labels(&mut self, rows: &Setting) -> Expression {
        loop {
            let column = self.grouping(&rows.bare());
            if labels(&column, self.parties).len() == 2 {
                return column;
            }
        }
    }

    /// Two groupings of one column, of which the second subdivides the first.
    pub(super) fn wide_and_narrow(&mut self, rows: &Setting) -> [Expression; 2] {
        if self.roll(3) == 0 {
            let day = self.column(rows, "day");
            return ["year", "month"].map(|unit| day.clone().inside(unit));
        }
        let (x, narrow) = self.breaks(rows, 3);
        let wide = vec![self.pick(&narrow)];
        [wide, narrow].map(|breaks| Call("cut", vec![x.clone(), List(breaks)]))
    }

    pub(super) fn category(&mut self, rows: &Setting) -> Expression {
        match self.roll(12) {
            0..4 => self.column(rows, "team"),
            4 => self.column(rows, "grade"),
            5..8 => {
                let count = self.pick(&[1, 1, 2, 2, 3]);
                let (x, breaks) = self.breaks(rows, count);
                Call("cut", vec![x, List(breaks)])
            }
            8..11 => {
                let mut day = self.column(rows, "day");
                if self.roll(5) == 0 {
                    day = day.infix("+", Number(self.pick(&[1, 30]), 0));
                }
                day.inside(self.pick(&["year", "month"]))
            }
            _ => {
                let last =
                    if self.roll(2) == 0 { Label("none".into()) } else { self.category(rows) };
                Call("coalesce", vec![self.category(rows), last])
            }
        }
    }

    /// Whether a category has one of its labels.
    pub(super) fn about_a_category(&mut self, rows: &Setting) -> Expression {
        let category = self.category(&rows.bare());
        let label = Label(self.pick(&labels(&category, self.parties)));
        category.infix(self.pick(&["==", "!="]), label)
    }

    fn grouping(&mut self, rows: &Setting) -> Expression {
        match self.roll(8) {
            0 => self.column(rows, "flag"),
            1 => self.condition(rows, 1),
            _ => self.category(rows),
        }
    }

    /// A column, and up to `count` breaks to cut it at. These are often cells of some table, so
    /// that rows fall on both sides and on them.
    fn breaks(&mut self, rows: &Setting, count: usize) -> (Expression, Vec<Expression>) {
        let (rows, size) = (self.comparable(rows), self.roll(3) / 2);
        let is_date = self.roll(5) == 0;
        let x = if is_date { self.date(&rows, size) } else { self.secret(&rows, size) };
        let mut breaks = BTreeMap::new();
        for _ in 0..count {
            let (digits, scale) = match self.roll(3) {
                _ if is_date => self.some_cell("day"),
                0 => self.pick(&[(0, 0), (1, 0), (-1, 0), (10, 0), (5, 1), (250, 2), (-300, 2)]),
                roll => self.some_cell(if roll == 1 { "x" } else { "y" }),
            };
            let constant = if is_date { Date(digits) } else { Expression::signed(digits, scale) };
            breaks.insert(scaled(digits, scale), constant);
        }
        (x, breaks.into_values().collect())
    }

    /// The digits and decimals of a value that some party has in the column, or may have.
    pub(super) fn some_cell(&mut self, name: &str) -> (i128, u32) {
        let column = self.parties.list.choose(self.random).unwrap().column(name);
        let cell = column.cells.choose(self.random).copied().flatten();
        (cell.unwrap_or(column.range.1), column.decimals)
    }
}

/// The expressions, without those that repeat an earlier one.
pub(super) fn distinct(mut expressions: Vec<Expression>) -> Vec<Expression> {
    let mut texts = BTreeSet::new();
    expressions.retain(|expression| texts.insert(expression.to_string()));
    expressions
}
