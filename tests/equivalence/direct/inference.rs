//! `ttest`, `chisq` and `lm`, from the rows themselves and not from their sums.

use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

use super::answer::{Answer, Cell, divide, scaled, truth};
use super::statistics::{centred, covariance, dot, mean};
use super::{Direct, tails};
use crate::features::Corner;

/// How far off a figure in double precision may be, as a part of its size.
const TOLERANCE: f64 = 1e-9;
const NULL: Answer = Answer::Scalar(Cell::Missing);

impl Direct<'_> {
    pub(super) fn welch(&mut self, samples: [Vec<BigRational>; 2]) -> Answer {
        let [Some(first), Some(second)] = samples.each_ref().map(|x| mean(x)) else { return NULL };
        let difference = first - second;
        let rest = self.beyond_the_difference(&samples, &difference);
        self.meet(Corner::OnlyADifference, rest.is_none());
        let [low, high, t, df, p] = rest.unwrap_or([const { Cell::Missing }; 5]);
        let difference = Cell::Number(difference);
        record([
            ("difference", difference),
            ("low", low),
            ("high", high),
            ("t", t),
            ("df", df),
            ("p", p),
        ])
    }

    fn beyond_the_difference(
        &mut self,
        samples: &[Vec<BigRational>; 2],
        difference: &BigRational,
    ) -> Option<[Cell; 5]> {
        let (mut variance, mut spread) = (BigRational::zero(), BigRational::zero());
        for x in samples {
            let of_the_mean = covariance(x, x)? / scaled(x.len(), 0);
            spread += of_the_mean.pow(2) / scaled(x.len() - 1, 0);
            variance += of_the_mean;
        }
        let df = divide(&variance.pow(2), &spread)?;
        let [t, p] = self.t_and_p(difference, &variance, &df)?;
        let margin = tails::critical(float(&df)) * float(&variance).sqrt();
        let [low, high] = [-margin, margin].map(|step| {
            let value = float(difference) + step;
            // A narrow interval far from zero is no finer than the doubles there.
            let tolerance = TOLERANCE * 2.0 * margin + 4.0 * f64::EPSILON * value.abs();
            Cell::About { value, tolerance }
        });
        Some([low, high, t, Cell::Number(df), p])
    }

    /// Takes the count of each cell, row by row.
    pub(super) fn pearson(&mut self, mut table: Vec<&[usize]>) -> Answer {
        let (height, width) = (table.len(), table[0].len());
        let total_of = |row: &[usize]| row.iter().sum::<usize>();
        table.retain(|row| total_of(row) > 0);
        let totals = (0..width).map(|column| (column, table.iter().map(|row| row[column]).sum()));
        let columns: Vec<(usize, usize)> = totals.filter(|(_, total)| *total > 0).collect();
        if table.len() < 2 || columns.len() < 2 {
            return NULL;
        }
        self.meet(Corner::EmptyLabel, table.len() < height || columns.len() < width);
        let (n, mut statistic) = (total_of(&table.concat()), BigRational::zero());
        for row in &table {
            for &(column, total) in &columns {
                let expected = scaled(total_of(row) * total, 0) / scaled(n, 0);
                statistic += (scaled(row[column], 0) - &expected).pow(2) / expected;
            }
        }
        let df = scaled((table.len() - 1) * (columns.len() - 1), 0);
        let p = chance(tails::chi_square(float(&statistic), float(&df)));
        record([("statistic", Cell::Number(statistic)), ("df", Cell::Number(df)), ("p", p)])
    }

    pub(super) fn model(
        &mut self,
        y: &[BigRational],
        mut terms: Vec<(String, Vec<BigRational>)>,
    ) -> Answer {
        terms.insert(0, ("intercept".into(), vec![BigRational::one(); y.len()]));
        let (names, x): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        let products = x.iter().map(|u| x.iter().map(|v| dot(u, v)).collect());
        let Some(inverse) = inverse(products.collect()) else { return NULL };
        let moments: Vec<_> = x.iter().map(|u| dot(u, y)).collect();
        let estimates: Vec<_> = inverse.iter().map(|row| dot(row, &moments)).collect();

        let fitted =
            |row: usize| x.iter().zip(&estimates).map(|(u, b)| &u[row] * b).sum::<BigRational>();
        let residuals: Vec<_> = (0..y.len()).map(|row| &y[row] - fitted(row)).collect();
        let deviations = centred(y).unwrap();
        let (unexplained, total) = (dot(&residuals, &residuals), dot(&deviations, &deviations));
        let df = scaled(y.len() - x.len(), 0);
        self.meet(Corner::Saturated, df.is_zero());
        self.meet(Corner::PerfectFit, !df.is_zero() && unexplained.is_zero() && !total.is_zero());
        self.meet(Corner::ConstantResponse, total.is_zero());

        let term = |(index, estimate): (usize, BigRational)| {
            let variance = divide(&(&unexplained * &inverse[index][index]), &df);
            let se = variance.as_ref().and_then(|variance| self.root(variance));
            let test = variance.and_then(|variance| self.t_and_p(&estimate, &variance, &df));
            let [t, p] = test.unwrap_or([Cell::Missing, Cell::Missing]);
            record([("estimate", Cell::Number(estimate)), ("se", se.into()), ("t", t), ("p", p)])
        };
        let terms = names.into_iter().zip(estimates.into_iter().enumerate().map(term)).collect();
        let r2 = divide(&(&total - &unexplained), &total);
        Answer::Groups(vec![
            ("terms".into(), Answer::Groups(terms)),
            ("r2".into(), Answer::Scalar(r2.into())),
            ("n".into(), Answer::Scalar(Cell::Number(scaled(y.len(), 0)))),
        ])
    }

    /// This is `None` for an estimate with no variance.
    fn t_and_p(
        &mut self,
        estimate: &BigRational,
        variance: &BigRational,
        df: &BigRational,
    ) -> Option<[Cell; 2]> {
        let t = divide(estimate, &self.root(variance)?)?;
        let p = tails::student(float(&(estimate.pow(2) / variance)), float(df));
        Some([Cell::Number(t), chance(p)])
    }
}

/// The inverse of a square matrix, by Gauss and Jordan's elimination.
fn inverse(mut rows: Vec<Vec<BigRational>>) -> Option<Vec<Vec<BigRational>>> {
    let size = rows.len();
    for (index, row) in rows.iter_mut().enumerate() {
        row.extend((0..size).map(|column| truth(column == index)));
    }
    for column in 0..size {
        let found = rows.remove((column..size).find(|&row| !rows[row][column].is_zero())?);
        let pivot: Vec<_> = found.iter().map(|entry| entry / &found[column]).collect();
        for row in &mut rows {
            let factor = row[column].clone();
            row.iter_mut().zip(&pivot).for_each(|(entry, step)| *entry -= &factor * step);
        }
        rows.insert(column, pivot);
    }
    Some(rows.iter().map(|row| row[size..].to_vec()).collect())
}

fn record<const N: usize>(fields: [(&str, Cell); N]) -> Answer {
    Answer::Groups(fields.map(|(name, cell)| (name.to_owned(), Answer::Scalar(cell))).into())
}

/// A p-value. Near the smallest double, few of its digits are left.
fn chance(value: f64) -> Cell {
    Cell::About { value, tolerance: TOLERANCE * value + 1e-300 }
}

fn float(number: &BigRational) -> f64 {
    number.to_f64().unwrap()
}
