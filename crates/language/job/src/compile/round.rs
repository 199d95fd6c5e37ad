//! `round(x, d)`.

use num_traits::ToPrimitive;

use super::cell::Cell;
use super::{Compiler, Value};
use crate::decimal::MAX_DIGITS;
use crate::error::{Checked, Span};
use crate::finish::Step;
use crate::shape::Shaped;
use crate::syntax::{Call, Expression};

impl Compiler<'_> {
    pub(super) fn round(&mut self, call: &Call, span: Span) -> Checked<Value> {
        let decimals = call.arguments.get(1).map_or(Ok(0), |decimals| self.decimals(decimals))?;
        let value = self.evaluate(&call.arguments[0])?;
        self.graph.origin = span;
        self.note_revealed(&value, call.arguments[0].shown);
        self.zip(vec![value], &mut |compiler, cells| {
            let operand = compiler.reveal(&cells[0])?;
            compiler.step(Step::Round(operand, decimals)).map(Cell::Finished)
        })
    }

    /// The second argument of `round`.
    fn decimals(&mut self, argument: &Expression) -> Checked<i32> {
        let constant = match self.evaluate(argument)? {
            Shaped::Scalar(cell) => self.as_constant(&cell),
            _ => None,
        };
        let whole = constant.filter(|number| number.scale == 0);
        let decimals = whole.and_then(|number| number.digits.to_i32());
        decimals.filter(|decimals| decimals.unsigned_abs() <= MAX_DIGITS).ok_or_else(|| {
            argument.span.fault(
                format!(
                    "the decimals of `round` must be a constant whole number from -{MAX_DIGITS} to {MAX_DIGITS}"
                ),
                "write round(x, 2) for hundredths, or round(x, -1) for tens",
            )
        })
    }
}
