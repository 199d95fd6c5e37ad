//! The scale of a chart. Positions are percentages, so that a chart fits any width and its text does not shrink.

use hushmath_table::day_text;
use maud::{Markup, html};

pub(super) struct Axis {
    low: f64,
    high: f64,
    /// Each tick's value and text, from `low` to `high`.
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis with round ends that has all the values and zero, unless a float cannot span them.
    pub(super) fn with_zero(values: impl Iterator<Item = f64>) -> Option<Self> {
        let (low, high) = extent(values)?;
        let (low, high) = (low.min(0.0), high.max(0.0));
        let high = if low == high { 1.0 } else { high };
        let rough = (high - low) / 4.0;
        let power = rough.is_normal().then(|| rough.log10().floor() as i32)?;
        // Parsing gives the float nearest to a round number, which multiplying would not.
        let round = |digits: i64| format!("{digits}e{power}").parse::<f64>().unwrap_or(f64::NAN);
        let step = [1, 2, 5].into_iter().find(|&step| round(step) >= rough).unwrap_or(10);
        let (first, last) =
            ((low / round(step)).floor() as i64, (high / round(step)).ceil() as i64);
        let ticks = (first..=last).map(|tick| round(tick * step));
        Axis::new(ticks.map(|tick| (tick, tick_text(tick))).collect())
    }

    /// An axis from the first of these days to the last.
    pub(super) fn of_days(days: impl Iterator<Item = f64>) -> Option<Self> {
        let (first, last) = extent(days)?;
        let tick = |day: f64| Some((day, day_text(day as i128)?));
        Axis::new(vec![tick(first)?, tick(last)?])
    }

    fn new(ticks: Vec<(f64, String)>) -> Option<Self> {
        let (low, high) = (ticks.first()?.0, ticks.last()?.0);
        (high - low).is_normal().then_some(Axis { low, high, ticks })
    }

    /// Where a value lies.
    pub(super) fn at(&self, value: f64) -> String {
        self.length(value - self.low)
    }

    pub(super) fn length(&self, difference: f64) -> String {
        format!("{:.2}%", difference / (self.high - self.low) * 100.0)
    }

    /// The ticks and their text, for a picture whose last 20 pixels start at `top`.
    pub(super) fn ticks(&self, top: u32) -> Markup {
        let last = self.ticks.len() - 1;
        html! {
            line.rule x1="0" x2="100%" y1=(top) y2=(top) {}
            @for (index, (value, text)) in self.ticks.iter().enumerate() {
                @let x = self.at(*value);
                @let anchor = if index == 0 { "start" } else if index == last { "end" } else { "middle" };
                line.rule x1=(x) x2=(x) y1=(top) y2=(top + 4) {}
                text x=(x) y=(top + 16) text-anchor=(anchor) { (text) }
            }
        }
    }

    /// A line at zero, down to `bottom`.
    pub(super) fn zero(&self, bottom: u32) -> Markup {
        html! { line.zero x1=(self.at(0.0)) x2=(self.at(0.0)) y1="0" y2=(bottom) {} }
    }
}

/// The least and the greatest of some values.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn tick_text(tick: f64) -> String {
    match tick == 0.0 || (1e-4..1e6).contains(&tick.abs()) {
        true => tick.to_string(),
        false => format!("{tick:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(values: &[f64]) -> Option<String> {
        let axis = Axis::with_zero(values.iter().copied())?;
        Some(axis.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn an_axis_has_round_ticks_and_zero_or_does_not_exist() {
        assert_eq!(ticks(&[4.0, 7.0]).unwrap(), "0 2 4 6 8");
        assert_eq!(ticks(&[-0.11, 0.29]).unwrap(), "-0.2 -0.1 0 0.1 0.2 0.3");
        assert_eq!(ticks(&[-3e9]).unwrap(), "-3e9 -2e9 -1e9 0");
        assert_eq!(ticks(&[0.0]).unwrap(), "0 0.5 1");
        for values in [&[][..], &[f64::MAX], &[f64::MIN, f64::MAX], &[5e-324]] {
            assert_eq!(ticks(values), None);
        }
    }
}
