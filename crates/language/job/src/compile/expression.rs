//! Compiles an expression, from the inside out.
//!
//! Expressions nest deeply, and a thread's stack may be small. So the functions that recurse leave
//! their work to others, which are not inlined into them.

use super::cell::Cell;
use super::{Compiler, Value, order};
use crate::decimal::Decimal;
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::shape::Shaped;
use crate::syntax::{Expression, ExpressionKind, Operator};

/// One side of a binary operator.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub value: &'a Value,
    /// Its place in the job file.
    pub span: Span,
    /// Its place in the text that is shown for its definition.
    pub shown: Span,
}

impl Compiler<'_> {
    /// Compiles an expression, and leaves it as the place that errors point at.
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Checked<Value> {
        self.graph.origin = expression.span;
        let value = match &expression.kind {
            ExpressionKind::Chain(first, rest) => self.chain(first, rest),
            ExpressionKind::Call(call) => self.call(call, expression),
            _ => self.term(expression),
        }?;
        self.graph.origin = expression.span;
        self.spend_on(&value)?;
        Ok(value)
    }

    /// Compiles an expression that is neither a chain of operators nor a call.
    #[inline(never)]
    fn term(&mut self, expression: &Expression) -> Checked<Value> {
        Ok(match &expression.kind {
            ExpressionKind::Number(text) => {
                let number = Decimal::parse(text)
                    .ok_or_else(|| self.fault("this is no number", "write it plainly"))?;
                Shaped::Scalar(self.constant(number))
            }
            ExpressionKind::Label(text) => Shaped::Scalar(Cell::Label(text.as_str().into())),
            ExpressionKind::Name(name) => self.name(name)?,
            ExpressionKind::Column { party, column } => self.column(party, column)?,
            ExpressionKind::Negate(inner) => {
                let zero = Shaped::Scalar(Cell::whole(NodeId::ZERO));
                self.prefixed(zero, inner, expression.span, Compiler::subtract)?
            }
            ExpressionKind::Not(inner) => {
                let one = Shaped::Scalar(Cell::whole(NodeId::ONE));
                self.prefixed(one, inner, expression.span, |compiler, one, condition| {
                    compiler.check_condition(condition)?;
                    compiler.subtract(one, condition)
                })?
            }
            ExpressionKind::Power(base, exponent) => {
                let (base, power) = (self.evaluate(base)?, self.evaluate(exponent)?);
                let power = self.exponent(&power, exponent.span)?;
                self.graph.origin = expression.span;
                self.zip(vec![base], &mut |compiler, cells| compiler.power(&cells[0], power))?
            }
            ExpressionKind::Chain(..) | ExpressionKind::Call(_) => {
                unreachable!("these are no terms")
            }
            ExpressionKind::List(_) => {
                return Err(self.fault(
                    "a list stands only in `by = [g, h]` and in `cut(x, [40, 65])`",
                    "group with round brackets, and build a column with `concat`",
                ));
            }
        })
    }

    /// Compiles a prefix operator as a binary one whose `left` operand is a constant.
    fn prefixed(
        &mut self,
        left: Value,
        inner: &Expression,
        span: Span,
        apply: fn(&mut Self, &Cell, &Cell) -> Checked<Cell>,
    ) -> Checked<Value> {
        let right = self.evaluate(inner)?;
        self.graph.origin = span;
        self.zip(vec![left, right], &mut |compiler, cells| apply(compiler, &cells[0], &cells[1]))
    }

    #[inline(never)]
    fn chain(&mut self, first: &Expression, rest: &[(Operator, Expression)]) -> Checked<Value> {
        let (mut value, mut last) = (self.evaluate(first)?, first);
        for (operator, operand) in rest {
            let right = self.evaluate(operand)?;
            value = self.operate((value, [first, last]), *operator, (right, operand))?;
            last = operand;
        }
        Ok(value)
    }

    /// Applies an operator to the value of a chain from `first` to `last`, and to that of `next`.
    #[inline(never)]
    fn operate(
        &mut self,
        (left, [first, last]): (Value, [&Expression; 2]),
        operator: Operator,
        (right, next): (Value, &Expression),
    ) -> Checked<Value> {
        self.graph.origin = first.span.to(next.span);
        let operands = [
            Operand {
                value: &left,
                span: first.span.to(last.span),
                shown: first.shown.to(last.shown),
            },
            Operand { value: &right, span: next.span, shown: next.shown },
        ];
        self.check_labels(operands)?;
        self.note_operands(operator, operands);
        self.note_repeated_keys(operands.map(|operand| (operand.value, operand.shown)));
        let value = self.zip(vec![left, right], &mut |compiler, cells| {
            compiler.binary(operator, &cells[0], &cells[1])
        })?;
        self.spend_on(&value).map(|()| value)
    }

    fn name(&mut self, name: &str) -> Checked<Value> {
        let index = order::find(self.job, name, self.graph.origin)?;
        let Some((value, revealed)) = self.lets[index].clone() else {
            return Err(self.fault(
                format!("`{name}` is used before it is known"),
                "break the circle of definitions",
            ));
        };
        self.note_use(revealed)?;
        Ok(value)
    }
}
