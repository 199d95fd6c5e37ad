//! The tails of the distributions behind the statistical tests, in double precision.

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor, StudentsT};

/// The share of a distribution that lies outside a confidence interval.
const OUTSIDE_INTERVAL: f64 = 0.05;
/// Past this the library's t has fewer than 9 digits, as the logarithms of large factorials cancel.
const MANY_DEGREES: f64 = 1e5;

/// The chance that Student's t with `df` degrees of freedom is further from zero than `t`.
pub(crate) fn t_tails(t: f64, df: f64) -> Option<f64> {
    if df > MANY_DEGREES {
        // Hill's transformation to a normal deviate (Algorithm 395, 1970), to its second term.
        let square = (df - 0.5) * (t * t / df).ln_1p();
        let correction = 1.0 + (square + 3.0) / (48.0 * (df - 0.5).powi(2));
        return chi_square_tail(square * correction * correction, 1.0);
    }
    // Near zero the library's t loses its digits, and the square of t does not.
    if t.abs() < 1.0 {
        return Some(1.0 - FisherSnedecor::new(1.0, df).ok()?.cdf(t * t));
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: Option<f64>, expected: f64, df: f64) {
        let error = (found.unwrap() / expected - 1.0).abs();
        assert!(error < 1e-9, "{found:?} is not {expected} at {df}");
    }

    // The expected figures are SciPy's.
    #[test]
    fn tails_and_intervals_are_right_from_one_row_to_the_most() {
        for (t, df, p) in [
            (0.0, 7.0, 1.0),
            (1e-9, 10.0, 0.9999999992217833),
            (-0.5, 1.0, 0.7048327646991335),
            (2.0, 2.5, 0.1573914957579659),
            (1.96, 1e3, 0.050273184955748736),
            (-30.0, 1e4, 2.0443270474253605e-189),
            (1e100, 2.0, 1e-200),
            (1.7, 1e5, 0.08913403524866298),
            (30.0, 2e5, 2.699004422186838e-197),
            (2.0, 1e6, 0.04550053385131924),
            (0.01, 1e6, 0.9920212893655476),
            (1.7, 1e7, 0.08913095661441345),
            (2.0, 1e8, 0.04550026659590669),
            (0.001, 1e8, 0.9992021155741726),
        ] {
            assert_near(t_tails(t, df), p, df);
        }
        for (statistic, df, p) in [
            (0.0, 4.0, 1.0),
            (0.001, 1.0, 0.9747728793699604),
            (3.84, 1.0, 0.05004352124870519),
            (1300.0, 3.0, 1.4717437106980018e-281),
            (2000.0, 1911.0, 0.07656085039393662),
            (1e5, 1e5, 0.4994052918952067),
        ] {
            assert_near(chi_square_tail(statistic, df), p, df);
        }
        for (df, quantile) in [
            (1.0, 12.706204736174694),
            (2.5, 3.5746548420036817),
            (30.0, 2.0422724563012378),
            (1e6, 1.959966356814107),
            (1e8, 1.9599640082627663),
        ] {
            assert_near(margin(2.0, df), 2.0 * quantile, df);
        }
    }

    #[test]
    fn figures_at_the_edge_give_no_panic() {
        assert_eq!(t_tails(f64::INFINITY, 3.0), Some(0.0));
        assert_eq!([t_tails(1e300, 3.0), t_tails(1e300, 1e7)], [Some(0.0); 2]);
        assert_eq!(t_tails(0.0, 1e7), Some(1.0));
        assert_eq!(t_tails(1.0, 0.0).or(t_tails(0.5, -1.0)).or(margin(1.0, 0.5)), None);
        assert_eq!(chi_square_tail(1.0, 0.0), None);
    }
}
