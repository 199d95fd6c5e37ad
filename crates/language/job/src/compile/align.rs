//! Lines up values of different shapes, so that an operator sees one cell of each at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use hushmath_table::fold;

use super::category::fold_cost;
use super::cell::Cell;
use super::{Compiler, Value};
use crate::error::{Checked, Fault};
use crate::shape::{Column, Matrix, Part, Shaped};

pub(super) type Apply<'a, 'job> = dyn FnMut(&mut Compiler<'job>, &[Cell]) -> Checked<Cell> + 'a;

impl<'job> Compiler<'job> {
    /// Applies a row-wise operation to `values`. A scalar stands for every row, label and entry.
    pub(super) fn zip(
        &mut self,
        values: Vec<Value>,
        apply: &mut Apply<'_, 'job>,
    ) -> Checked<Value> {
        let any = |test: fn(&Value) -> bool| values.iter().any(test);
        if any(|value| matches!(value, Shaped::Groups(..))) {
            self.zip_groups(values, apply)
        } else if any(|value| matches!(value, Shaped::Matrix(_))) {
            self.zip_matrices(values, apply)
        } else if any(|value| matches!(value, Shaped::Column(_))) {
            self.zip_columns(&values, apply).map(Shaped::Column)
        } else if any(|value| matches!(value, Shaped::Fit(_))) {
            self.zip_columns(&values, apply).map(Shaped::Fit)
        } else {
            let mut cells = Vec::new();
            values
                .iter()
                .for_each(|value| value.each_cell(&mut |cell, _| cells.push(cell.clone())));
            apply(self, &cells).map(Shaped::Scalar)
        }
    }

    /// Pairs up columns and scalars, of which one at least is a column.
    pub(super) fn rows_of(&mut self, values: &[Value]) -> Checked<Column<Vec<Cell>>> {
        let is_misfit = |value: &&Value| matches!(value, Shaped::Matrix(_) | Shaped::Groups(..));
        if let Some(misfit) = values.iter().find(is_misfit) {
            return Err(self.fault(format!("{} does not fit here", misfit.kind()), "give a column"));
        }
        // In a join, each member of a concatenation pairs with a column that is none.
        let columns = || values.iter().filter_map(column_of);
        let concatenation = columns().find(|column| self.job.aligns_by_join() && column.len() > 1);
        let Some(first) = concatenation.or_else(|| columns().next()) else {
            return Err(self.fault(
                "this needs a column, but has only single numbers",
                "give it one, as in party.column",
            ));
        };
        self.spend((first.len() * values.len()) as u64)?;
        let mut rows: Column<Vec<Cell>> = first.iter().map(|part| part.with(Vec::new())).collect();
        for value in values {
            match (value, column_of(value).map(Vec::as_slice)) {
                (Shaped::Scalar(cell), _) => {
                    rows.iter_mut().for_each(|row| row.cell.push(cell.clone()))
                }
                (_, Some([part])) if concatenation.is_some() => {
                    self.pair_members(&mut rows, part)?
                }
                (_, column) => self.pair_column(&mut rows, column.unwrap_or_default())?,
            }
        }
        self.check_asking_for_key(&rows)?;
        Ok(rows)
    }

    fn pair_column(&mut self, rows: &mut Column<Vec<Cell>>, column: &[Part<Cell>]) -> Checked<()> {
        if rows.len() != column.len() {
            return Err(self.unlike_columns());
        }
        for (row, part) in rows.iter_mut().zip(column) {
            if row.spaces != part.spaces || row.range != part.range {
                let party_of = |space: &usize| self.pairing.party_of(*space);
                let ours: BTreeSet<usize> = row.range.iter().map(party_of).collect();
                if column.len() > 1
                    && !part.range.iter().any(|space| ours.contains(&party_of(space)))
                {
                    return Err(self.unlike_columns());
                }
                self.pair_parts(row, part)?;
                row.range = union(&row.range, &part.range);
            }
            row.asks_for_key |= part.asks_for_key;
            row.cell.push(part.cell.clone());
        }
        Ok(())
    }

    /// Pairs each member of a concatenation with `part`. They still range over their own keys.
    fn pair_members(&mut self, rows: &mut Column<Vec<Cell>>, part: &Part<Cell>) -> Checked<()> {
        for row in rows {
            self.pair_parts(row, part)?;
            row.cell.push(part.cell.clone());
        }
        Ok(())
    }

    fn pair_parts(&mut self, row: &mut Part<Vec<Cell>>, part: &Part<Cell>) -> Checked<()> {
        let (Some(a), Some(b)) = (row.rows(), part.rows()) else {
            return Err(self.unlike_columns());
        };
        self.pair(a, b)?;
        row.spaces = union(&row.spaces, &part.spaces);
        self.spend(row.spaces.len() as u64)
    }

    pub(super) fn pair(&mut self, a: usize, b: usize) -> Checked<()> {
        if a != b {
            self.check_pairs(a)?;
            self.check_pairs(b)?;
        }
        self.pairing.pair(self.job, a, b, self.graph.origin)
    }

    fn unlike_columns(&self) -> Fault {
        self.fault(
            "these columns do not pair: a concatenation pairs only with one of the same parties in the same order",
            "use `all.` or `concat` over the same parties on both sides, or aggregate one side first",
        )
    }

    fn zip_columns(
        &mut self,
        values: &[Value],
        apply: &mut Apply<'_, 'job>,
    ) -> Checked<Column<Cell>> {
        let rows = self.rows_of(values)?;
        rows.into_iter()
            .map(|row| {
                let part = row.with(apply(self, &row.cell)?);
                self.within_limits()?;
                Ok(self.blank_if_empty(part))
            })
            .collect()
    }

    fn zip_groups(
        &mut self,
        mut values: Vec<Value>,
        apply: &mut Apply<'_, 'job>,
    ) -> Checked<Value> {
        let labels = self.match_labels(&mut values)?;
        self.spend((labels.len() * values.len()) as u64)?;
        let mut groups: Vec<Vec<Value>> = vec![Vec::new(); labels.len()];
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
        Ok(Shaped::Groups(labels, members))
    }

    /// Turns the `by` results among `values` into columns whose rows match label by label.
    pub(super) fn groups_as_columns(&mut self, mut values: Vec<Value>) -> Checked<Vec<Value>> {
        self.match_labels(&mut values)?;
        Ok(values.into_iter().map(Value::flatten_groups).collect())
    }

    /// Puts the members of every `by` result in the order of the first one's labels, and gives those.
    fn match_labels(&mut self, values: &mut [Value]) -> Checked<Arc<[String]>> {
        let mut results = values.iter_mut().filter_map(|value| match value {
            Shaped::Groups(labels, members) => Some((&*labels, members)),
            _ => None,
        });
        let Some((labels, _)) = results.next() else { return Ok(Arc::default()) };
        for (theirs, members) in results.filter(|(theirs, _)| !Arc::ptr_eq(theirs, labels)) {
            self.spend(labels.iter().chain(theirs.iter()).map(|label| fold_cost(label)).sum())?;
            let mut named: HashMap<String, Value> =
                theirs.iter().map(|label| fold(label)).zip(members.drain(..)).collect();
            members.extend(labels.iter().filter_map(|label| named.remove(&fold(label))));
            if members.len() != labels.len() || !named.is_empty() {
                return Err(self.fault(
                    "these `by` results have different labels",
                    "group both by the same category",
                ));
            }
        }
        Ok(Arc::clone(labels))
    }

    fn zip_matrices(
        &mut self,
        mut values: Vec<Value>,
        apply: &mut Apply<'_, 'job>,
    ) -> Checked<Value> {
        let transposed = values.iter().all(|value| {
            matches!(value, Shaped::Scalar(_) | Shaped::Matrix(Matrix { transposed: true, .. }))
        });
        let mut width = None;
        for value in &mut values {
            if let Shaped::Matrix(matrix) = value {
                if !transposed {
                    *matrix = self.untransposed(matrix.clone(), None)?;
                }
                width = Some(match width {
                    Some(so_far) => self.same_length(so_far, matrix.length())?,
                    None => matrix.length(),
                });
            }
        }
        let width = width.unwrap_or_default();
        let mut columns = Vec::new();
        for index in 0..width.most {
            let slice = |value: &Value| match value {
                Shaped::Matrix(matrix) => Shaped::Column(matrix.columns[index].clone()),
                other => other.clone(),
            };
            columns.push(self.zip_columns(&values.iter().map(slice).collect::<Vec<_>>(), apply)?);
        }
        self.blank_spare_columns(Matrix { columns, width: width.rows, transposed }, false)
            .map(Shaped::Matrix)
    }
}

fn union(a: &[usize], b: &[usize]) -> Arc<[usize]> {
    a.iter().chain(b).copied().collect::<BTreeSet<_>>().into_iter().collect()
}

fn column_of(value: &Value) -> Option<&Column<Cell>> {
    match value {
        Shaped::Column(column) | Shaped::Fit(column) => Some(column),
        _ => None,
    }
}
