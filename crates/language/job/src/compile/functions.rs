//! The language's functions: their names and arguments.

use num_traits::ToPrimitive;

use super::aggregate::{Aggregate, NamedArgument, QUANTILE_DECIMALS};
use super::cell::Cell;
use super::{Compiler, Value};
use crate::decimal::power_of_ten;
use crate::error::{Checked, Span, shorten, suggest};
use crate::finish::{Step, StepId};
use crate::shape::{Matrix, Part, Shaped};
use crate::syntax::{Call, Expression};

#[derive(Clone, Copy)]
enum Function {
    Aggregate(Aggregate),
    /// An aggregate whose last argument is its fraction.
    Quantile,
    Abs,
    /// A function of one number that the receiver finishes, by this step.
    Finished(fn(StepId) -> Step),
    Round,
    If,
    Present,
    Coalesce,
    Concat,
    Matrix,
    Transpose,
    Matmul,
    Poly,
}

/// Each function with the least and the most arguments that it takes, and a call to imitate.
const FUNCTIONS: &[(&str, Function, usize, usize, &str)] = &[
    ("sum", Function::Aggregate(Aggregate::Sum), 1, 1, "sum(x)"),
    ("count", Function::Aggregate(Aggregate::Count), 1, 1, "count(x, where = x > 0)"),
    ("mean", Function::Aggregate(Aggregate::Mean), 1, 1, "mean(x, by = group)"),
    ("var", Function::Aggregate(Aggregate::Variance), 1, 1, "var(x)"),
    ("stddev", Function::Aggregate(Aggregate::Deviation), 1, 1, "stddev(x)"),
    ("min", Function::Aggregate(Aggregate::Min), 1, 1, "min(x), or row by row as if(x < y, x, y)"),
    ("max", Function::Aggregate(Aggregate::Max), 1, 1, "max(x), or row by row as if(x > y, x, y)"),
    ("argmin", Function::Aggregate(Aggregate::ArgMin), 1, 1, "argmin(x)"),
    ("argmax", Function::Aggregate(Aggregate::ArgMax), 1, 1, "argmax(x)"),
    ("median", Function::Aggregate(Aggregate::Quantile(500_000_000)), 1, 1, "median(x)"),
    ("quantile", Function::Quantile, 2, 2, "quantile(x, 0.75), with one fraction from 0 to 1"),
    ("dot", Function::Aggregate(Aggregate::Dot), 2, 2, "dot(x, y)"),
    ("cov", Function::Aggregate(Aggregate::Covariance), 2, 2, "cov(x, y)"),
    ("corr", Function::Aggregate(Aggregate::Correlation), 2, 2, "corr(x, y)"),
    (
        "linreg",
        Function::Aggregate(Aggregate::Regression),
        2,
        65,
        "linreg(y, x1, x2), up to the limit of 64 predictors",
    ),
    ("abs", Function::Abs, 1, 1, "abs(x)"),
    ("sqrt", Function::Finished(Step::Root), 1, 1, "sqrt(x)"),
    ("log", Function::Finished(Step::Log), 1, 1, "log(x), or log(x) / log(10) for base 10"),
    ("exp", Function::Finished(Step::Exp), 1, 1, "exp(x)"),
    ("round", Function::Round, 1, 2, "round(x, 2), with the decimals to keep"),
    ("if", Function::If, 3, 3, "if(condition, then, otherwise)"),
    ("present", Function::Present, 1, 1, "present(x)"),
    ("coalesce", Function::Coalesce, 2, usize::MAX, "coalesce(x, y), with two or more"),
    ("concat", Function::Concat, 1, usize::MAX, "concat(x, y)"),
    ("matrix", Function::Matrix, 1, usize::MAX, "matrix(column1, column2)"),
    ("transpose", Function::Transpose, 1, 1, "transpose(m)"),
    ("matmul", Function::Matmul, 2, 2, "matmul(left, right)"),
    ("poly", Function::Poly, 2, 2, "poly(coefficients, x)"),
];

/// What other languages call our functions.
const SYNONYMS: &[(&str, &str)] = &[
    ("avg", "mean"),
    ("average", "mean"),
    ("std", "stddev"),
    ("sd", "stddev"),
    ("variance", "var"),
    ("covariance", "cov"),
    ("correlation", "corr"),
    ("total", "sum"),
    ("ln", "log"),
    ("len", "count"),
    ("ifnull", "coalesce"),
    ("fillna", "coalesce"),
    ("notna", "present"),
    ("notnull", "present"),
    ("med", "median"),
    ("middle", "median"),
    ("nanmedian", "median"),
    ("quantile_cont", "quantile"),
    ("quantiles", "quantile"),
];

const PERCENTILE: &str = "write the 75th percentile as quantile(x, 0.75)";

/// Functions of other languages that `quantile` gives if it is called in another way.
const QUANTILES: &[(&str, &str)] = &[
    ("percentile", PERCENTILE),
    ("percentile_cont", PERCENTILE),
    ("quartile", "write the third quartile as quantile(x, 0.75)"),
    ("iqr", "write it as quantile(x, 0.75) - quantile(x, 0.25)"),
];

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &Call, whole: &Expression) -> Checked<Value> {
        let function = resolve(call, whole.span)?;
        if matches!(function, Function::Round) {
            return self.round(call, whole.span);
        }
        let by_key = call.by_key().is_some() && self.job.reserves_key();
        if by_key {
            let aggregate =
                if let Function::Aggregate(aggregate) = function { Some(aggregate) } else { None };
            self.check_by_key(aggregate, call.arguments[0].shown)?;
        }
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            arguments.push(self.evaluate(argument)?);
        }
        let mut named = |key: &str| -> Checked<_> {
            let argument = call.named.iter().find(|(name, _)| name.text == key);
            argument
                .map(|(_, argument)| {
                    Ok(NamedArgument {
                        value: self.evaluate(argument)?,
                        span: argument.span,
                        shown: argument.shown,
                    })
                })
                .transpose()
        };
        let (filter, groups) = (named("where")?, if by_key { None } else { named("by")? });
        self.graph.origin = whole.span;
        let extras = filter.iter().chain(&groups).map(|argument| (&argument.value, argument.shown));
        let shown = call.arguments.iter().map(|argument| argument.shown);
        self.note_repeated_keys(arguments.iter().zip(shown).chain(extras));

        // These finish in the clear as a whole if any argument does.
        let mut clear = matches!(function, Function::Finished(_));
        if matches!(function, Function::Matmul | Function::Poly | Function::Coalesce) {
            arguments.iter().for_each(|value| {
                value.each_cell(&mut |cell, _| clear |= matches!(cell, Cell::Finished(_)))
            });
        }
        for (value, argument) in arguments.iter().zip(&call.arguments).filter(|_| clear) {
            self.note_revealed(value, argument.shown);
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
            Function::Round => unreachable!("`round` compiles its own arguments"),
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
            Function::Quantile => {
                let billionths = self.billionths(&arguments.remove(1), call.arguments[1].span)?;
                self.aggregate(
                    Aggregate::Quantile(billionths),
                    arguments,
                    filter,
                    groups,
                    whole.shown,
                )
            }
            Function::Aggregate(aggregate) if by_key => {
                self.by_key(aggregate, arguments.remove(0), filter)
            }
            Function::Aggregate(aggregate) => {
                if let Some(sums) = aggregate.revealed_sums() {
                    let each = if groups.is_some() { ", for each label" } else { "" };
                    self.note(&format!("{sums} behind"), whole.shown, each);
                }
                self.aggregate(aggregate, arguments, filter, groups, whole.shown)
            }
        }
    }

    /// The fraction of a `quantile`, which is at `span`, in billionths.
    fn billionths(&self, fraction: &Value, span: Span) -> Checked<u32> {
        let constant = match fraction {
            Shaped::Scalar(cell) => self.as_constant(cell),
            _ => None,
        };
        let Some(p) = constant.filter(|p| p.scale <= QUANTILE_DECIMALS) else {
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

fn resolve(call: &Call, span: Span) -> Checked<Function> {
    let name = call.function.text.as_str();
    let Some(&(_, function, least, most, example)) = FUNCTIONS.iter().find(|entry| entry.0 == name)
    else {
        let meant = SYNONYMS
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map_or(name, |&(_, ours)| ours);
        let remedy = match QUANTILES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
            Some(&(_, rewrite)) => rewrite.to_owned(),
            None => suggest(meant, FUNCTIONS.iter().map(|entry| entry.0)),
        };
        return Err(call
            .function
            .span
            .fault(format!("there is no function `{}`", shorten(name)), remedy));
    };
    let count = call.arguments.len();
    if !(least..=most).contains(&count) {
        let cause =
            format!("`{name}` cannot take {count} argument{}", if count == 1 { "" } else { "s" });
        return Err(span.fault(cause, format!("call it as {example}")));
    }
    for (index, (key, _)) in call.named.iter().enumerate() {
        if !matches!(function, Function::Aggregate(_) | Function::Quantile) {
            let remedy = "only aggregates take `where =` and `by =`; to compare, write `==`";
            return Err(key.span.fault(format!("`{name}` takes no named argument"), remedy));
        }
        if !matches!(key.text.as_str(), "where" | "by") {
            let cause = format!("`{name}` has no argument `{}`", shorten(&key.text));
            return Err(key.span.fault(cause, suggest(&key.text, ["where", "by"])));
        }
        if call.named[..index].iter().any(|(earlier, _)| earlier.text == key.text) {
            return Err(key.span.fault(
                format!("`{}` is given twice", key.text),
                "give it once; join conditions with `and`",
            ));
        }
    }
    Ok(function)
}
