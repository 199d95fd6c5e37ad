//! The tails of the distributions behind the statistical tests, in double precision.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// The share of a distribution that lies outside a confidence interval.
const OUTSIDE_INTERVAL: f64 = 0.05;

/// The chance that Student's t with `df` degrees of freedom is further from zero than `t`.
pub(crate) fn t_tails(t: f64, df: f64) -> Option<f64> {
    Some(2.0 * StudentsT::new(0.0, 1.0, df).ok()?.cdf(-t.abs()))
}

/// The chance that chi-square with `df` degrees of freedom exceeds `statistic`.
pub(crate) fn chi_square_tail(statistic: f64, df: f64) -> Option<f64> {
    Some(ChiSquared::new(df).ok()?.sf(statistic))
}

/// Half the width of the 95% interval of an estimate with the standard error `se`.
pub fn margin(se: f64, df: f64) -> Option<f64> {
    // The library's inverse loses its accuracy when `df` is large, so this halves a range. From
    // one degree of freedom upwards, the quantile lies between 1.9 and 12.8.
    let (mut low, mut high) = (1.0, 16.0);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        if t_tails(middle, df)? > OUTSIDE_INTERVAL { low = middle } else { high = middle }
    }
    (df >= 1.0).then_some(se * high)
}
