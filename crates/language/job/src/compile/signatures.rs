//! The language's functions: their names, and the arguments that each takes.

use hushmath_text::counted;

use super::aggregate::Aggregate;
use super::cut::Period;
use super::inference::MAX_TERMS;
use super::unknown::remedy;
use crate::error::{Checked, Span, shorten, suggest};
use crate::finish::{Step, StepId};
use crate::syntax::Call;

#[derive(Clone, Copy)]
pub(super) enum Function {
    Aggregate(Aggregate),
    /// An aggregate whose last argument is its fraction.
    Quantile,
    Abs,
    /// A function of one number that the receiver finishes, by this step.
    Finished(fn(StepId) -> Step),
    Round,
    Cut,
    Date,
    Period(Period),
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
        MAX_TERMS + 1,
        "linreg(y, x1, x2), up to the limit of 64 predictors",
    ),
    ("ttest", Function::Aggregate(Aggregate::TTest), 1, 1, "ttest(x, by = group)"),
    ("chisq", Function::Aggregate(Aggregate::ChiSquare), 2, 2, "chisq(group1, group2)"),
    (
        "lm",
        Function::Aggregate(Aggregate::Model),
        2,
        MAX_TERMS + 1,
        "lm(y, x1, x2), up to the limit of 64 terms",
    ),
    ("cut", Function::Cut, 2, 2, "cut(x, [40, 65])"),
    ("date", Function::Date, 1, 1, "date('2024-06-01')"),
    ("year", Function::Period(Period::Year), 1, 1, "year(d)"),
    ("month", Function::Period(Period::Month), 1, 1, "month(d)"),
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

/// The function that a call names, if its arguments suit it.
pub(super) fn resolve(call: &Call, span: Span) -> Checked<Function> {
    let name = call.function.text.as_str();
    let Some(&(_, function, least, most, example)) = FUNCTIONS.iter().find(|entry| entry.0 == name)
    else {
        let remedy = remedy(name, FUNCTIONS.iter().map(|entry| entry.0));
        return Err(call
            .function
            .span
            .fault(format!("there is no function `{}`", shorten(name)), remedy));
    };
    let count = call.arguments.len();
    if !(least..=most).contains(&count) {
        let cause = format!("`{name}` cannot take {}", counted(count as u64, "argument"));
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
        if key.text == "by"
            && matches!(function, Function::Aggregate(Aggregate::ChiSquare | Aggregate::Model))
        {
            let remedy = "give each group an output of its own, with `where`";
            return Err(key.span.fault(format!("`{name}` takes no `by`"), remedy));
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
