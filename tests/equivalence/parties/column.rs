//! A random column: its declaration and its cells.

use rand::prelude::*;

use super::pick;
use crate::calendar::{iso, new_year};
use crate::expression::decimal;

/// Rows are in the order of their keys.
#[derive(Clone)]
pub(crate) struct Column {
    pub name: &'static str,
    pub declaration: String,
    /// The least and the greatest cell that is declared.
    pub range: (i128, i128),
    is_optional: bool,
    pub decimals: u32,
    /// None in a column of numbers or dates.
    pub labels: Vec<&'static str>,
    pub cells: Vec<Option<i128>>,
}

impl Column {
    pub(super) fn numbers(random: &mut StdRng, name: &'static str, result_bits: u64) -> Column {
        let reach = 1i128 << pick(random, &[1, 2, 4, 7, 10, 16, (result_bits / 5).min(110)]);
        let inner = random.random_range(0..reach);
        let (min, max) = match random.random_range(0..12) {
            0..4 => (0, reach - 1),
            4..7 => (-reach, reach),
            7 => (-reach, inner),
            8 | 9 => (inner, reach),
            10 => (-reach, -inner),
            _ => (inner, inner),
        };
        let decimals = pick(random, &[0, 0, 0, 1, 2, 4]);
        let [least, most] = [min, max].map(|bound| decimal(bound, decimals));
        let declaration = format!("min = {least}, max = {most}, decimals = {decimals}");
        Column { decimals, ..Column::declared(random, name, declaration, (min, max)) }
    }

    /// A short range, so that it has few months. Most lie around a new year and a leap day, and
    /// the others around day 0 and two years that lack their leap day.
    pub(super) fn dates(random: &mut StdRng, name: &'static str) -> Column {
        let year = pick(random, &[2024, 2024, 2024, 2024, 2024, 1970, 1900, 2100]);
        let min = new_year(year) + pick(random, &[-40, -2, -1, 0, 30, 57]);
        let max = min + pick(random, &[0, 1, 3, 3, 31, 70]);
        let declaration = format!("min = {}, max = {}", iso(min), iso(max));
        Column::declared(random, name, declaration, (min, max))
    }

    pub(super) fn category(
        random: &mut StdRng,
        name: &'static str,
        labels: Vec<&'static str>,
    ) -> Column {
        let (declaration, last) = (format!("values = {labels:?}"), labels.len() as i128 - 1);
        Column { labels, ..Column::declared(random, name, declaration, (0, last)) }
    }

    /// A column that has no cells yet, and may be optional.
    pub(super) fn declared(
        random: &mut StdRng,
        name: &'static str,
        mut declaration: String,
        range: (i128, i128),
    ) -> Column {
        let is_optional = random.random_ratio(if name == "flag" { 2 } else { 1 }, 4);
        if is_optional {
            declaration += ", optional = true";
        }
        let (labels, cells) = (Vec::new(), Vec::new());
        Column { name, declaration, range, is_optional, decimals: 0, labels, cells }
    }

    pub(super) fn text(&self) -> String {
        let text = |cell: &Option<i128>| match *cell {
            None => "NA".to_owned(),
            Some(day) if self.name == "day" => iso(day),
            Some(code) if !self.labels.is_empty() => self.labels[code as usize].to_owned(),
            Some(digits) => decimal(digits, self.decimals),
        };
        self.cells.iter().map(text).collect::<Vec<_>>().join(", ")
    }

    /// The same declaration with random cells. A column that sits at one end of its range is what
    /// tests the bounds, and empties groups.
    pub(super) fn filled(&self, random: &mut StdRng, rows: usize, is_ample: bool) -> Column {
        let (min, max) = self.range;
        let shares: &[f64] = if is_ample { &[0.0, 0.1] } else { &[0.0, 0.2, 0.2, 0.5, 1.0] };
        let missing = if self.is_optional { pick(random, shares) } else { 0.0 };
        let fixed = (!is_ample && random.random_ratio(1, 4)).then(|| pick(random, &[min, max]));
        let cell = |_| {
            let (any, other) = (random.random_range(min..=max), random.random_range(min..=max));
            let value = fixed.unwrap_or(pick(random, &[min, max, 0.clamp(min, max), any, other]));
            (!random.random_bool(missing)).then_some(value)
        };
        Column { cells: (0..rows).map(cell).collect(), ..self.clone() }
    }
}
