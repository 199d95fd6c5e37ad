//! `round`, around what a party works out from its own rows.

use super::{ARITHMETIC, Generator, Setting};
use crate::expression::Expression::{self, Call, Column, Number, Power, Prefix};

impl Generator<'_> {
    pub(super) fn round(&mut self, x: Expression) -> Expression {
        Call("round", vec![x, Number(self.pick(&[0, 0, 1, 1, 2, 3, 6]), 0)])
    }

    /// A column for a setting of rows. It has one irrational part at most, since the direct
    /// evaluation could not tell whether two of them cancel to a tie.
    pub(super) fn rounded(&mut self, rows: &Setting) -> Expression {
        let own = self.local(rows).bare();
        if self.roll(6) == 0 {
            // This is a tie for every odd number.
            return Call("round", vec![self.leaf(&own, 0).infix("/", Number(2, 0)), Number(0, 0)]);
        }
        let (x, fraction) = (self.leaf(&own, 0), self.fraction(&own));
        let mut value = match self.roll(8) {
            0..4 => fraction,
            4 => fraction.inside("sqrt"),
            5 => fraction.inside("log"),
            6 => fraction.inside(self.pick(&["sqrt", "log"])).inside(self.pick(&["sqrt", "log"])),
            _ => self.exponent(&own).inside("exp"),
        };
        match self.roll(8) {
            0 => value = value.infix(self.pick(ARITHMETIC), x),
            1 => value = value.infix("/", x),
            2 => value = Call("if", vec![self.condition(&own, 0), value, x]),
            3 => value = Call("coalesce", vec![value, self.literal()]),
            // The bounds of the quotient would be vast for an exponential near zero.
            4 if !matches!(value, Call("exp", _)) => value = x.infix("/", value),
            _ => {}
        }
        self.round(value)
    }

    fn fraction(&mut self, own: &Setting) -> Expression {
        let (x, y) = (self.leaf(own, 0), self.leaf(own, 0));
        match self.roll(6) {
            0 | 1 => x,
            2 => x.infix("/", Number(self.pick(&[2, 3, 4, 20]), 0)),
            3 => x.infix("/", Power(y.into(), 2)),
            _ => x.infix("/", y),
        }
    }

    /// A column whose declared range ends at 8 or below.
    fn exponent(&mut self, own: &Setting) -> Expression {
        let x = self.leaf(own, 0);
        let Column(party, name @ ("x" | "y")) = x else {
            return Prefix("-", x.inside("abs").into());
        };
        let columns = self.parties.holders(party).iter().map(|party| party.column(name));
        let greatest = columns.map(|column| column.range.1 / 10i128.pow(column.decimals)).max();
        x.infix("/", Expression::signed(greatest.unwrap().max(0) / 8 + 1, 0))
    }
}
