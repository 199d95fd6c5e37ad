//! Tests and models, from their sums. All is exact but the p-values and the ends of an interval.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

use super::real::Real;
use super::solve::solve;
use crate::distribution::{chi_square_tail, margin, t_tails};

/// A procedure that gives several figures from the same sums.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statistic {
    /// It takes the count, the sum and the sum of squares of one group, and then of the other.
    Welch,
    /// It takes the counts of a table, row by row.
    ChiSquare { columns: usize },
    /// It takes the lower triangle of the sums of products of `size` terms and the outcome, row by
    /// row. The first term is the intercept.
    LinearModel { size: usize },
}

/// A statistic's figures. One that is `None`, or past the end, is `null`.
type Figures = Vec<Option<Real>>;

impl Statistic {
    /// The figures that each term of a model has. They follow the model's own.
    pub(crate) const TERM_FIELDS: [&str; 4] = ["estimate", "se", "t", "p"];

    /// The names of its figures, in order.
    pub(crate) fn fields(self) -> &'static [&'static str] {
        match self {
            Statistic::Welch => &["difference", "low", "high", "t", "df", "p"],
            Statistic::ChiSquare { .. } => &["statistic", "df", "p"],
            Statistic::LinearModel { .. } => &["r2", "n"],
        }
    }

    /// An upper bound on the bits of its fractions, from so many sums of up to `width` bits.
    pub(super) fn bits(self, sums: usize, width: u64) -> u64 {
        match self {
            Statistic::Welch => 16 * width,
            Statistic::ChiSquare { columns } => (columns + sums / columns) as u64 * width,
            Statistic::LinearModel { size } => 2 * size as u64 * (width + 6),
        }
    }

    /// Its figures, or `None` if there is none.
    pub(super) fn figures(self, sums: &[&BigRational], precision: u64) -> Option<Figures> {
        match self {
            Statistic::Welch => welch(sums, precision),
            Statistic::ChiSquare { columns } => chi_square(sums, columns),
            Statistic::LinearModel { size } => linear_model(sums, size, precision),
        }
    }
}

fn quotient(numerator: &BigRational, denominator: &BigRational) -> Option<BigRational> {
    (!denominator.is_zero()).then(|| numerator / denominator)
}

/// The standard error, t and two-sided p of an estimate with this variance.
fn significance(
    estimate: &Real,
    variance: BigRational,
    df: f64,
    precision: u64,
) -> [Option<Real>; 3] {
    let se = Real::from(variance).root(precision);
    let t = se.as_ref().and_then(|se| estimate.divide(se));
    let p = t.as_ref().and_then(|t| probability(t_tails(t.to_f64(), df)?));
    [se, t, p]
}

fn probability(tail: f64) -> Option<Real> {
    // Below the least normal double, the digits that remain are not the true ones.
    Real::approximately(if tail < f64::MIN_POSITIVE { 0.0 } else { tail })
}

fn welch(sums: &[&BigRational], precision: u64) -> Option<Figures> {
    let (first, second) = sums.split_at(3);
    let difference = Real::from(quotient(first[1], first[0])? - quotient(second[1], second[0])?);
    // The variance of a group's mean, and its part in the denominator of the degrees of freedom.
    let spread = |group: &[&BigRational]| {
        let &[count, sum, squares] = group else { return None };
        let fewer = count - BigRational::one();
        let variance = quotient(&(count * squares - sum * sum), &(count * count * &fewer))?;
        Some((&variance * &variance / fewer, variance))
    };
    let rest = || {
        let (first, second) = (spread(first)?, spread(second)?);
        let variance = first.1 + second.1;
        let df = quotient(&(&variance * &variance), &(first.0 + second.0))?;
        let [se, t, p] = significance(&difference, variance, df.to_f64()?, precision);
        let margin = se?.multiply(&Real::approximately(margin(1.0, df.to_f64()?)?)?);
        let [low, high] =
            [margin.negate(), margin].map(|margin| difference.add(&margin, precision));
        Some([Some(low), Some(high), t, Some(df.into()), p])
    };
    Some([Some(difference.clone())].into_iter().chain(rest().into_iter().flatten()).collect())
}

/// The statistic is n (Σ O² / (R C) - 1) for counts O with the margins R and C. Labels with no
/// rows are left out.
fn chi_square(counts: &[&BigRational], columns: usize) -> Option<Figures> {
    let rows: Vec<Vec<BigInt>> = counts
        .chunks(columns)
        .map(|row| row.iter().map(|count| count.to_integer()).collect())
        .collect();
    let column_totals =
        (0..columns).map(|column| rows.iter().map(|row| &row[column]).sum::<BigInt>());
    let column_totals: Vec<BigInt> = column_totals.collect();
    let used = || column_totals.iter().enumerate().filter(|(_, total)| !total.is_zero());
    // Reducing each partial sum would take far longer than carrying the whole denominator.
    let common: BigInt = used().map(|(_, total)| total).product();
    let weights: Vec<(usize, BigInt)> =
        used().map(|(column, total)| (column, &common / total)).collect();
    let (mut numerator, mut denominator, mut used_rows) = (BigInt::zero(), BigInt::one(), 0usize);
    for row in &rows {
        let total: BigInt = row.iter().sum();
        if !total.is_zero() {
            let sum: BigInt =
                weights.iter().map(|(column, weight)| row[*column].pow(2) * weight).sum();
            numerator = numerator * &total + sum * &denominator;
            denominator *= total;
            used_rows += 1;
        }
    }
    let df = used_rows.saturating_sub(1) * weights.len().saturating_sub(1);
    let denominator = denominator * common;
    let count: BigInt = column_totals.iter().sum();
    let statistic = Real::from(BigRational::new(count * (numerator - &denominator), denominator));
    let p = probability(chi_square_tail(statistic.to_f64(), df as f64)?);
    Some(vec![Some(statistic), Some(Real::scaled(df.into(), 0)), p])
}

/// Least squares by the normal equations, which are solved for the inverse's diagonal as well.
fn linear_model(products: &[&BigRational], size: usize, precision: u64) -> Option<Figures> {
    let product = |a: usize, b: usize| products[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)];
    let flags = [BigRational::zero(), BigRational::one()];
    let equation = |row: usize| {
        let identity = (0..size).map(|column| &flags[usize::from(column == row)]);
        (0..=size).map(|column| product(row, column)).chain(identity).collect()
    };
    let solution = solve(&(0..size).map(equation).collect::<Vec<_>>())?;
    let estimates: Vec<BigRational> = (0..size).map(|term| solution.get(term, 0)).collect();

    let (count, sum, squares) = (product(0, 0), product(size, 0), product(size, size));
    let explained =
        estimates.iter().enumerate().map(|(term, estimate)| estimate * product(size, term));
    let residual = squares - explained.sum::<BigRational>();
    let total = squares - quotient(&(sum * sum), count)?;
    let r2 = quotient(&(&total - &residual), &total);
    let df = count - BigInt::from(size);
    let variance = quotient(&residual, &df);

    let mut figures = vec![r2.map(Real::from), Some(count.clone().into())];
    for (term, estimate) in estimates.into_iter().map(Real::from).enumerate() {
        let rest = variance.as_ref().zip(df.to_f64()).map(|(variance, df)| {
            significance(&estimate, variance * solution.get(term, 1 + term), df, precision)
        });
        figures.extend([Some(estimate)].into_iter().chain(rest.unwrap_or_default()));
    }
    Some(figures)
}
