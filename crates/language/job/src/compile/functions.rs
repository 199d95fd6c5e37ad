//! Compiles a call: its arguments, and then the function that it names.

use num_traits::ToPrimitive;

use super::aggregate::{Aggregate, QUANTILE_DECIMALS, Written};
use super::cell::Cell;
use super::signatures::{Function, resolve};
use super::unknown::PERCENTILE;
use super::{Compiler, Value};
use crate::decimal::power_of_ten;
use crate::error::{Checked, Span};
use crate::shape::{Matrix, Part, Shaped};
use crate::syntax::{Call, Expression};

impl Compiler<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, call: &Call, whole: &Expression) -> Checked<Value> {
        match resolve(call, whole.span)? {
            Function::Round => self.round(call, whole.span),
            Function::Cut => {
                let value = self.evaluate(&call.arguments[0])?;
                self.graph.origin = whole.span;
                self.cut(value, &call.arguments[1])
            }
            Function::Aggregate(aggregate) => self.call_aggregate(Some(aggregate), call, whole),
            Function::Quantile => self.call_aggregate(None, call, whole),
            function => {
                let operands = self.evaluate_all(&call.arguments)?;
                self.apply(function, operands, whole)
            }
        }
    }

    /// Compiles a call of `aggregate`, or else of `quantile`, whose fraction decides which it is.
    #[inline(never)]
    fn call_aggregate(
        &mut self,
        aggregate: Option<Aggregate>,
        call: &Call,
        whole: &Expression,
    ) -> Checked<Value> {
        let by_key = call.by_key().is_some() && self.job.reserves_key();
        if by_key {
            self.check_by_key(aggregate, call.arguments[0].shown)?;
        }
        let named = |key: &str| {
            call.named.iter().find(|(name, _)| name.text == key).map(|(_, argument)| argument)
        };
        let mut arguments = self.evaluate_all(&call.arguments)?;
        let filter = self.evaluate_all(named("where"))?.pop();
        let by = match aggregate {
            Some(Aggregate::ChiSquare) => arguments.clone(),
            _ => self.evaluate_all(
                named("by").filter(|_| !by_key).into_iter().flat_map(Expression::items),
            )?,
        };
        self.graph.origin = whole.span;
        let operands = arguments.iter().chain(&filter).chain(&by);
        self.note_repeated_keys(operands.map(|operand| (&operand.value, operand.shown)));
        let aggregate = match aggregate {
            Some(aggregate) => aggregate,
            None => Aggregate::Quantile(self.billionths(&arguments.remove(1))?),
        };
        if by_key {
            return self.by_key(aggregate, arguments.remove(0).value, filter);
        }
        if let Some(sums) = aggregate.revealed_sums() {
            let each = if named("by").is_some() { ", for each label" } else { "" };
            self.note(&format!("{sums} behind"), whole.shown, each);
        }
        self.aggregate(aggregate, arguments, filter, by, whole.shown)
    }

    fn evaluate_all<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expression>,
    ) -> Checked<Vec<Written>> {
        let mut operands = Vec::new();
        for expression in expressions {
            let value = self.evaluate(expression)?;
            operands.push(Written { value, span: expression.span, shown: expression.shown });
        }
        Ok(operands)
    }

    /// Applies a function that takes its arguments as they are, and no named one.
    #[inline(never)]
    fn apply(
        &mut self,
        function: Function,
        operands: Vec<Written>,
        whole: &Expression,
    ) -> Checked<Value> {
        self.graph.origin = whole.span;
        self.note_repeated_keys(operands.iter().map(|operand| (&operand.value, operand.shown)));
        let (mut arguments, shown): (Vec<Value>, Vec<Span>) =
            operands.into_iter().map(|operand| (operand.value, operand.shown)).unzip();

        // These finish in the clear as a whole if any argument does.
        let mut clear = matches!(function, Function::Finished(_));
        if matches!(function, Function::Matmul | Function::Poly | Function::Coalesce) {
            arguments.iter().for_each(|value| {
                value.each_cell(&mut |cell, _| clear |= matches!(cell, Cell::Finished(_)))
            });
        }
        for (value, shown) in arguments.iter().zip(shown).filter(|_| clear) {
            self.note_revealed(value, shown);
        }
        match function {
            Function::Abs => {
                self.zip(arguments, &mut |compiler, cells| compiler.absolute(&cells[0]))
            }
            Function::If => self.zip(arguments, &mut |compiler, cells| {
                compiler.choose(&cells[0], &cells[1], &cells[2])
            }),
            Function::Finished(step) => self.zip(arguments, &mut |compiler, cells| {
                let operand = compiler.reveal(&cells[0])?;
                compiler.step(step(operand)).map(Cell::Finished)
            }),
            Function::Date => self.date_constant(&arguments[0]),
            Function::Period(period) => self.period(period, arguments.remove(0)),
            Function::Present => self.present(arguments),
            Function::Coalesce => self.coalesce(arguments),
            Function::Concat => self.concat(arguments),
            Function::Matrix => self.matrix_from_columns(arguments).map(Shaped::Matrix),
            Function::Transpose => {
                let matrix = self.matrix(arguments.remove(0))?;
                Ok(Shaped::Matrix(Matrix { transposed: !matrix.transposed, ..matrix }))
            }
            Function::Matmul => self.matmul(arguments.remove(0), arguments.remove(0), whole.shown),
            Function::Poly => self.polynomial(arguments.remove(0), arguments.remove(0)),
            Function::Round | Function::Cut | Function::Aggregate(_) | Function::Quantile => {
                unreachable!("these compile their own arguments")
            }
        }
    }

    /// The fraction of a `quantile`, in billionths.
    fn billionths(&self, Written { value, span, .. }: &Written) -> Checked<u32> {
        let Some(p) = self.scalar_constant(value).filter(|p| p.scale <= QUANTILE_DECIMALS) else {
            return Err(span.fault(
                format!(
                    "the fraction of `quantile` must be one constant with at most {QUANTILE_DECIMALS} decimals"
                ),
                "write it out, as in quantile(x, 0.333), and give each quantile an output",
            ));
        };
        let billionths = (p.digits * power_of_ten(QUANTILE_DECIMALS - p.scale)).to_u32();
        billionths
            .filter(|&parts| parts <= 10u32.pow(QUANTILE_DECIMALS))
            .ok_or_else(|| span.fault("the fraction of `quantile` must be from 0 to 1", PERCENTILE))
    }

    fn concat(&mut self, arguments: Vec<Value>) -> Checked<Value> {
        let mut parts = Vec::new();
        for argument in arguments {
            match argument.flatten_groups() {
                Shaped::Scalar(cell) => parts.push(Part::single(cell)),
                Shaped::Column(more) | Shaped::Fit(more) => parts.extend(more),
                other => {
                    return Err(self.fault(
                        format!("`concat` cannot take {}", other.kind()),
                        "give it columns and numbers",
                    ));
                }
            }
        }
        self.check_uniform(&parts)?;
        Ok(Shaped::Column(parts))
    }
}

impl Value {
    /// A `by` result of numbers as a column, with a row for each label.
    pub(super) fn flatten_groups(self) -> Value {
        let Shaped::Groups(_, members) = &self else { return self };
        let parts = members.iter().map(|member| match member {
            Shaped::Scalar(cell) => Some(Part::single(cell.clone())),
            _ => None,
        });
        parts.collect::<Option<_>>().map_or(self, Shaped::Column)
    }
}
