//! The tails of the t and chi-square distributions, in double precision.

use std::f64::consts::PI;

/// The chance that Student's t lies further from zero than the root of `square`.
pub(super) fn student(square: f64, df: f64) -> f64 {
    let (x, y) = (df / (df + square), square / (df + square));
    // Beyond this the tail is below a half, and must not come from a subtraction.
    if square > 1.0 { beta(x, y, df / 2.0, 0.5) } else { 1.0 - beta(y, x, 0.5, df / 2.0) }
}

/// The t with 5% beyond it, by bisection. It is below 13 for one degree of freedom or more.
pub(super) fn critical(df: f64) -> f64 {
    let (mut low, mut high) = (1.9, 13.0);
    while high - low > 1e-13 {
        let middle = (low + high) / 2.0;
        *(if student(middle * middle, df) > 0.05 { &mut low } else { &mut high }) = middle;
    }
    low
}

/// The chance that chi-square exceeds `statistic`.
pub(super) fn chi_square(statistic: f64, df: f64) -> f64 {
    let (a, x) = (df / 2.0, statistic / 2.0);
    let front = (a * x.ln() - x - ln_gamma(a)).exp();
    if x < a + 1.0 {
        return 1.0 - front / a * series(|n| x / (a + n + 1.0));
    }
    // Legendre's continued fraction, from the inside out.
    let level = |inner: f64, n: f64| x + (n - a) / (1.0 + n / inner);
    front / (1..=500).rev().map(f64::from).fold(x, level)
}

/// The regularised incomplete beta function at `x`, which is 1 less `y`.
fn beta(x: f64, y: f64, a: f64, b: f64) -> f64 {
    let front = a * x.ln() + b * y.ln() + ln_gamma(a + b) - ln_gamma(a + 1.0) - ln_gamma(b);
    front.exp() * series(|n| x * (a + b + n) / (a + 1.0 + n))
}

/// The sum of positive terms from 1, each of which is the last times `ratio` of the last's number.
fn series(ratio: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term, mut n) = (0.0, 1.0, 0.0);
    while term > sum * 1e-20 {
        (sum, term, n) = (sum + term, term * ratio(n), n + 1.0);
    }
    sum
}

/// Stirling's series, which is good to the last digit from 30 on.
fn ln_gamma(x: f64) -> f64 {
    if x < 30.0 {
        return ln_gamma(x + 1.0) - x.ln();
    }
    let terms = [(12.0, 1), (-360.0, 3), (1260.0, 5), (-1680.0, 7)];
    let correction: f64 =
        terms.iter().map(|&(divisor, power)| 1.0 / (divisor * x.powi(power))).sum();
    (x - 0.5) * x.ln() - x + (2.0 * PI).ln() / 2.0 + correction
}

#[test]
fn the_tails_agree_with_their_closed_forms() {
    let assert_close = |a: f64, b: f64| assert!((a / b - 1.0).abs() < 1e-12, "{a} is not {b}");
    for x in [0.01_f64, 0.9, 1.1, 7.0, 300.0] {
        let root = (2.0 + x * x).sqrt();
        assert_close(student(x * x, 1.0), x.recip().atan() * 2.0 / PI);
        assert_close(student(x * x, 2.0), 2.0 / (root * (root + x)));
        assert_close(chi_square(x, 4.0), (1.0 + x / 2.0) * (-x / 2.0).exp());
        let step = (2.0 * x / PI).sqrt() * (-x / 2.0).exp();
        assert_close(chi_square(x, 3.0), chi_square(x, 1.0) + step);
    }
    assert_close(critical(1.0), (0.475 * PI).tan());
}
