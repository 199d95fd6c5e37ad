//! Splits the rows of an aggregate by the labels of its `by` columns.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_table::fold;

use super::Compiler;
use super::aggregate::{Aggregate, Sample, Segment};
use super::category::fold_cost;
use super::cell::Category;
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::shape::Axis;

/// A column of labels, which each part of an aggregate's rows has its own category for.
pub(super) struct Factor {
    pub axis: Axis,
    /// The category of each part, and where each of its labels stands among those of the `axis`.
    pub parts: Vec<(Category, Vec<usize>)>,
}

impl Compiler<'_> {
    /// Gathers the labels that any of these categories has, in the order of their first mention.
    pub(super) fn factor(&mut self, categories: Vec<Category>, shown: Span) -> Checked<Factor> {
        let identity = categories.iter().map(|category| category.labels).collect();
        let known = self.by_categories.len();
        let identity = *self.by_categories.entry(identity).or_insert(known);
        let (mut places, mut labels, mut parts) = (HashMap::new(), Vec::new(), Vec::new());
        for category in categories {
            let mut order = Vec::new();
            for label in self.labels(category).iter() {
                self.spend(fold_cost(label))?;
                order.push(*places.entry(fold(label)).or_insert_with(|| {
                    labels.push(label.clone());
                    labels.len() - 1
                }));
            }
            parts.push((category, order));
        }
        let axis = Axis { name: self.written(shown).to_owned(), labels, category: identity };
        Ok(Factor { axis, parts })
    }

    /// Splits a sample into one for each combination of labels, in the order of their axes.
    pub(super) fn split(
        &mut self,
        aggregate: Aggregate,
        sample: &Sample,
        factors: &[&Factor],
    ) -> Checked<(Arc<[Axis]>, Vec<Sample>)> {
        let axes: Arc<[Axis]> = factors.iter().map(|factor| factor.axis.clone()).collect();
        let cells = axes.iter().map(|axis| axis.labels.len() as u64).fold(1, u64::saturating_mul);
        // The labels of one column were paid for when they were gathered.
        self.spend(if axes.len() > 1 { cells.saturating_mul(8) } else { 0 })?;
        let mut members: Vec<Vec<Segment>> = vec![Vec::new(); cells as usize];
        for (index, segment) in sample.segments.iter().enumerate() {
            let parts: Vec<_> = factors.iter().map(|factor| &factor.parts[index]).collect();
            let mut indicators: Vec<Vec<NodeId>> = vec![Vec::new(); parts.len()];
            let mut codes = vec![0; parts.len()];
            loop {
                let mut conditions = vec![segment.weight];
                for ((&&(category, _), known), &code) in
                    parts.iter().zip(&mut indicators).zip(&codes)
                {
                    if known.len() == code {
                        known.push(self.has_code(category, code));
                    }
                    conditions.extend([known[code], self.missing_factor(category)]);
                }
                let weight = self.graph.multiply_all(conditions);
                self.spend((sample.scales.len() + parts.len() - 1) as u64)?;
                let labels = parts.iter().zip(&codes).map(|((_, order), &code)| order[code]);
                let member = &mut members[Axis::place_of(&axes, labels)];
                if aggregate.counts_every_row() {
                    self.skip_to(member, sample, index)?;
                }
                member.push(Segment { weight, ..segment.clone() });

                let has_more = |&column: &usize| codes[column] + 1 < parts[column].1.len();
                let Some(column) = (0..codes.len()).rfind(has_more) else { break };
                codes[column] += 1;
                codes[column + 1..].fill(0);
            }
        }
        // Where the parties declare different labels, none of them may have some combination.
        for member in members.iter_mut().filter(|member| member.is_empty()) {
            self.skip_to(member, sample, 1)?;
        }
        let member =
            |segments| Sample { segments, scales: sample.scales.clone(), lineage: sample.lineage };
        Ok((axes, members.into_iter().map(member).collect()))
    }

    /// Adds, with weight zero, the segments before `index` that lack this label, since `argmin` and
    /// `argmax` count their rows too.
    fn skip_to(
        &mut self,
        segments: &mut Vec<Segment>,
        sample: &Sample,
        index: usize,
    ) -> Checked<()> {
        let skipped = &sample.segments[segments.len()..index];
        segments.extend(
            skipped.iter().map(|segment| Segment { weight: NodeId::ZERO, ..segment.clone() }),
        );
        self.spend(skipped.len() as u64)
    }
}
