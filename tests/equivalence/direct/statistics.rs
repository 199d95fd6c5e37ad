//! The aggregates of some rows, each by its textbook formula.

use num_rational::BigRational;

use super::Direct;
use super::answer::{Answer, Cell, divide, scaled};

impl Direct<'_> {
    pub(super) fn aggregate(
        &mut self,
        function: &str,
        x: &[Vec<BigRational>],
        positions: &[u32],
    ) -> Answer {
        let first_at = |best: Option<&BigRational>| {
            Some(scaled(positions[x[0].iter().position(|value| Some(value) == best)?], 0))
        };
        Answer::Scalar(Cell::from(match function {
            "count" => Some(scaled(x[0].len(), 0)),
            "sum" => Some(x[0].iter().sum()),
            "dot" => Some(dot(&x[0], &x[1])),
            "mean" => mean(&x[0]),
            "min" => x[0].iter().min().cloned(),
            "max" => x[0].iter().max().cloned(),
            "argmin" => first_at(x[0].iter().min()),
            "argmax" => first_at(x[0].iter().max()),
            "median" | "quantile" => {
                self.met.quantile |= x[0].len() > 1;
                let p = x.get(1).and_then(|p| p.first().cloned());
                quantile(&x[0], &p.unwrap_or(scaled(5, 1)))
            }
            "var" => covariance(&x[0], &x[0]),
            "cov" => covariance(&x[0], &x[1]),
            "stddev" => covariance(&x[0], &x[0]).and_then(|variance| self.root(&variance)),
            "corr" => self.correlation(&x[0], &x[1]),
            "linreg" => match least_squares(&x[0], &x[1..]) {
                Some(fit) => return Answer::Column(fit.into_iter().map(Cell::Number).collect()),
                None => None,
            },
            _ => panic!("no aggregate {function}"),
        }))
    }

    fn correlation(&mut self, x: &[BigRational], y: &[BigRational]) -> Option<BigRational> {
        let spread = self.root(&(covariance(x, x)? * covariance(y, y)?))?;
        divide(&covariance(x, y)?, &spread)
    }
}

pub(super) fn mean(x: &[BigRational]) -> Option<BigRational> {
    divide(&x.iter().sum(), &scaled(x.len(), 0))
}

/// The value at the place `p` of the way from the least to the greatest, on a line between rows.
fn quantile(x: &[BigRational], p: &BigRational) -> Option<BigRational> {
    let mut sorted = x.to_vec();
    sorted.sort();
    let place = p * scaled(x.len().checked_sub(1)?, 0);
    let [below, above] = [place.floor(), place.ceil()]
        .map(|index| &sorted[usize::try_from(index.to_integer()).unwrap()]);
    Some(below + place.fract() * (above - below))
}

pub(super) fn covariance(x: &[BigRational], y: &[BigRational]) -> Option<BigRational> {
    divide(&dot(&centred(x)?, &centred(y)?), &scaled(x.len() - 1, 0))
}

pub(super) fn centred(x: &[BigRational]) -> Option<Vec<BigRational>> {
    let mean = mean(x)?;
    Some(x.iter().map(|value| value - &mean).collect())
}

/// The intercept and the slopes, by Cramer's rule on the covariances of one or two predictors.
fn least_squares(y: &[BigRational], x: &[Vec<BigRational>]) -> Option<Vec<BigRational>> {
    let slopes = match x {
        [u] => vec![divide(&covariance(u, y)?, &covariance(u, u)?)?],
        [u, v] => {
            let (uu, uv, vv) = (covariance(u, u)?, covariance(u, v)?, covariance(v, v)?);
            let (uy, vy) = (covariance(u, y)?, covariance(v, y)?);
            let determinant = &uu * &vv - &uv * &uv;
            vec![
                divide(&(&uy * &vv - &vy * &uv), &determinant)?,
                divide(&(&vy * &uu - &uy * &uv), &determinant)?,
            ]
        }
        _ => panic!("too many predictors"),
    };
    let means: Vec<_> = x.iter().map(|x| mean(x)).collect::<Option<_>>()?;
    Some([vec![mean(y)? - dot(&slopes, &means)], slopes].concat())
}

pub(super) fn dot(x: &[BigRational], y: &[BigRational]) -> BigRational {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}
