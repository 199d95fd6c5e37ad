//! Lines up `by` results, label by label.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_table::fold;

use super::align::Apply;
use super::category::fold_cost;
use super::{Compiler, Value};
use crate::error::Checked;
use crate::shape::{Axis, Shaped};

impl<'job> Compiler<'job> {
    /// Applies an operation to `by` results and single numbers.
    pub(super) fn zip_groups(
        &mut self,
        mut values: Vec<Value>,
        apply: &mut Apply<'_, 'job>,
    ) -> Checked<Value> {
        let (axes, cells) = self.match_labels(&mut values)?;
        self.spend((cells * values.len()) as u64)?;
        let mut groups: Vec<Vec<Value>> = vec![Vec::new(); cells];
        for value in values {
            match value {
                Shaped::Scalar(_) => groups.iter_mut().for_each(|group| group.push(value.clone())),
                Shaped::Groups(_, members) => {
                    groups.iter_mut().zip(members).for_each(|(group, member)| group.push(member));
                }
                other => {
                    let cause = format!("a `by` result does not combine with {}", other.kind());
                    return Err(self
                        .fault(cause, "aggregate that with the same `by`, or to a single number"));
                }
            }
        }
        let members =
            groups.into_iter().map(|group| self.zip(group, apply)).collect::<Checked<_>>()?;
        Ok(Shaped::Groups(axes, members))
    }

    /// Turns the `by` results among `values` into columns whose rows match label by label.
    pub(super) fn groups_as_columns(&mut self, mut values: Vec<Value>) -> Checked<Vec<Value>> {
        self.match_labels(&mut values)?;
        Ok(values.into_iter().map(Value::flatten_groups).collect())
    }

    /// Gives every `by` result the columns and labels of the first that has the most columns.
    /// Returns those, and the number of their combinations.
    fn match_labels(&mut self, values: &mut [Value]) -> Checked<(Arc<[Axis]>, usize)> {
        let results = values.iter().rev().filter_map(|value| match value {
            Shaped::Groups(axes, members) => Some((Arc::clone(axes), members.len())),
            _ => None,
        });
        let (axes, cells) = results.max_by_key(|(axes, _)| axes.len()).unwrap_or_default();
        for value in values {
            let Shaped::Groups(theirs, members) = value else { continue };
            if Arc::ptr_eq(theirs, &axes) {
                continue;
            }
            let matches = self.match_axes(theirs, &axes)?;
            self.spend((cells * (axes.len() - 1)) as u64)?;
            let member = |place| {
                let labels = Axis::labels_at(&axes, place);
                let labels = matches.iter().map(|(axis, order)| order[labels[*axis]]);
                members[Axis::place_of(theirs, labels)].clone()
            };
            *value = Shaped::Groups(Arc::clone(&axes), (0..cells).map(member).collect());
        }
        Ok((axes, cells))
    }

    /// For each of `theirs`, the index of the one of `ours` that has the same labels, and where
    /// each label of that stands among its own. A category matches itself before any other.
    fn match_axes(&mut self, theirs: &[Axis], ours: &[Axis]) -> Checked<Vec<(usize, Vec<usize>)>> {
        let mut free: Vec<usize> = (0..ours.len()).collect();
        let mut same = Vec::new();
        for axis in theirs {
            let place = free.iter().position(|&index| ours[index].category == axis.category);
            same.push(place.map(|place| free.remove(place)));
        }
        let mut matches = Vec::new();
        for (axis, same) in theirs.iter().zip(same) {
            let mut alike = Vec::new();
            for index in same.map_or_else(|| free.clone(), |index| vec![index]) {
                alike.extend(self.label_order(axis, &ours[index])?.map(|order| (index, order)));
            }
            if alike.len() > 1 && theirs.len() < ours.len() {
                return Err(self.fault(
                    "several columns of one `by` result have the labels of the other",
                    "group both by the same categories",
                ));
            }
            let Some((index, order)) = alike.into_iter().next() else {
                return Err(self.fault(
                    "these `by` results have different labels",
                    "group both by the same category",
                ));
            };
            free.retain(|&other| other != index);
            matches.push((index, order));
        }
        Ok(matches)
    }

    /// Where each label of `ours` stands among `theirs`, if they have the same.
    fn label_order(&mut self, theirs: &Axis, ours: &Axis) -> Checked<Option<Vec<usize>>> {
        let (theirs, ours) = (&theirs.labels, &ours.labels);
        self.spend(ours.iter().chain(theirs).map(|label| fold_cost(label)).sum())?;
        let places: HashMap<String, usize> =
            theirs.iter().map(|label| fold(label)).zip(0..).collect();
        let order: Option<Vec<usize>> =
            ours.iter().map(|label| places.get(&fold(label)).copied()).collect();
        Ok(order.filter(|order| order.len() == theirs.len()))
    }
}
