//! Matrices, and the coefficients of polynomials.

use rand::prelude::*;

use super::{ARITHMETIC, Frame, Generator, Setting};
use crate::expression::Expression::{self, Call, Column};

/// Taking a column apart costs a cell for each row that it may have.
const FEW_ROWS: usize = 6;

impl Generator<'_> {
    pub(super) fn coefficients(&mut self, setting: &Setting) -> Expression {
        match self.short_party(setting, 4) {
            Some(party) if self.roll(2) == 0 => Column(Some(party), "x"),
            _ => {
                let length = self.random.random_range(1..=3);
                self.list(setting, length)
            }
        }
    }

    pub(super) fn matrix(&mut self, totals: &Setting) -> Expression {
        let matmul = |left, right| Call("matmul", vec![left, right]);
        let (rows, width) = (self.rows(totals), self.random.random_range(1..=3));
        let short = self.short_party(totals, FEW_ROWS);
        let short = short
            .map(|party| (self.parties.list[party].rows, totals.with(Frame::Rows(vec![party]))));
        let mut base = self.columns(&rows, width);
        let matrix = match (self.roll(9), short) {
            (0, _) => base.infix(self.pick(ARITHMETIC), self.columns(&rows, width)),
            (1, _) => base.infix(self.pick(&["+", "*", "/"]), self.secret(&rows, 0)),
            (2, _) => {
                let right = self.comparable(&rows);
                let right =
                    if self.roll(2) == 0 { self.secret(&right, 0) } else { self.columns(&rows, 2) };
                matmul(base.inside("transpose"), right)
            }
            (3, Some((height @ 1.., short))) => {
                matmul(self.columns(&rows, height), self.columns(&short, width))
            }
            (4, Some((height @ 1.., short))) => {
                let (left, right) = (self.columns(&short, width), self.columns(&rows, height));
                matmul(left.inside("transpose"), right.inside("transpose"))
            }
            (5, Some((height @ 1.., short))) => {
                matmul(self.columns(&short, width).inside("transpose"), self.list(totals, height))
            }
            (6 | 7, Some((_, short))) => {
                // How wide this is depends on the data.
                base = matmul(base, self.columns(&short, width).inside("transpose"));
                if self.roll(2) == 0 {
                    base = base.infix(self.pick(ARITHMETIC), self.secret(totals, 0));
                }
                if self.roll(3) == 0 { matmul(base, self.secret(&short, 0)) } else { base }
            }
            _ => matmul(base, self.list(totals, width)),
        };
        match self.roll(6) {
            0 => matrix.inside("transpose"),
            1 => matrix.inside("transpose").infix(self.pick(ARITHMETIC), self.literal()),
            _ => matrix,
        }
    }

    /// Whether a product's entry is missing is a comparison, so the columns are comparable ones.
    fn columns(&mut self, rows: &Setting, count: usize) -> Expression {
        let column = |_| {
            let (rows, size) = (self.comparable(rows), self.roll(4) / 3);
            self.secret(&rows, size)
        };
        Call("matrix", (0..count).map(column).collect())
    }

    fn list(&mut self, setting: &Setting, length: usize) -> Expression {
        let totals = setting.with(Frame::Scalar);
        let entry = |_| if self.roll(3) == 0 { self.secret(&totals, 0) } else { self.literal() };
        Call("concat", (0..length).map(entry).collect())
    }

    fn short_party(&mut self, setting: &Setting, most: usize) -> Option<usize> {
        let short =
            |party: &usize| !self.parties.by_key && self.parties.list[*party].max_rows <= most;
        setting.sources.iter().copied().filter(short).choose(self.random)
    }
}
