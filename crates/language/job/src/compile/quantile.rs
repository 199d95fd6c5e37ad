//! `median` and `quantile`, interpolated between two rows as R and numpy do by default.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use super::Compiler;
use super::aggregate::Sample;
use super::cell::Secret;
use super::presence::Presence;
use crate::decimal::{Decimal, power_of_ten};
use crate::error::Checked;
use crate::graph::{Bounds, NodeId, WeightedRows};

impl Compiler<'_> {
    /// The quantile of a sample's first argument at `p`, which is from 0 to 1. It is missing if no
    /// row counts.
    pub(super) fn quantile(&mut self, sample: &Sample, p: &Decimal) -> Checked<Secret> {
        let scale = self.check_scale(u64::from(sample.scales[0]) + u64::from(p.scale))?;
        let one = power_of_ten(p.scale);
        // Ranks count from the greatest row, so the rank is (n - 1)(1 - p). In lowest terms, 1 - p
        // is `steps / unit`.
        let divisor = p.digits.gcd(&one);
        let steps = (&one - &p.digits) / &divisor;
        let unit = (&one / &divisor)
            .to_u64()
            .ok_or_else(|| self.fault("this fraction has too many decimals", "round it"))?;

        let count = self.total(sample, &[])?.value;
        let any = self.graph.less(NodeId::ZERO, count);
        let last = self.graph.subtract(count, any);
        let most = self.graph.bounds(count).most.clone();
        let last = self.graph.narrow(last, &Bounds::new(0, most));
        let position = self.graph.scale(last, steps);

        let values = sample.segments.iter().map(|segment| segment.values[0]);
        let least: BigInt =
            values.map(|value| &self.graph.bounds(value).least).min().cloned().unwrap_or_default();
        let mut segments = Vec::new();
        for segment in &sample.segments {
            let value = self.graph.shift(segment.values[0], -&least);
            segments.push(WeightedRows { rows: segment.rows, value, weight: segment.weight });
        }
        let in_bits = !self.job.protocol().capacity().has_detour;
        let above_least = self.graph.ranked(&segments, position, unit, in_bits);
        let above_least = self.graph.scale(above_least, divisor);
        let value = self.graph.shift(above_least, least * one);
        self.within_limits()?;
        Ok(Secret { value, scale, present: Presence::of(any) })
    }
}
