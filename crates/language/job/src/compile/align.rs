//! Lines up values of different shapes, so that an operator sees one cell of each at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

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
        self.check_no_record(&values)?;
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
        self.check_no_record(values)?;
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

    fn check_no_record(&self, values: &[Value]) -> Checked<()> {
        if values.iter().any(|value| matches!(value, Shaped::Record(_))) {
            return Err(self.fault(
                "nothing can be computed from the figures of a test or model",
                "make it an output by itself",
            ));
        }
        Ok(())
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
