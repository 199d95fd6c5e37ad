//! Matrices and polynomials, which are the operations that take single rows out of a column.

use super::aggregate::{Aggregate, Sample, Segment};
use super::cell::{Cell, Secret};
use super::presence::Presence;
use super::{Compiler, Value};
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::shape::{Column, Matrix, Part, Shaped};
use crate::syntax::Operator;

/// The length of a matrix's axis. It is `most`, unless `rows` names a party: then it is that
/// party's row count, which is no more than `most`.
#[derive(Clone, Copy, Default)]
pub(super) struct Length {
    pub most: usize,
    pub rows: Option<usize>,
}

impl Matrix<Cell> {
    /// The length of its list of columns.
    pub(super) fn length(&self) -> Length {
        Length { most: self.columns.len(), rows: self.width }
    }
}

impl Compiler<'_> {
    pub(super) fn matrix_from_columns(&mut self, columns: Vec<Value>) -> Checked<Matrix<Cell>> {
        let columns = self.groups_as_columns(columns)?;
        let rows = self.rows_of(&columns)?;
        let column = |index: usize| {
            rows.iter()
                .map(|row| row.with(row.cell[index].clone()))
                .map(|part| self.blank_if_empty(part))
                .collect()
        };
        Ok(Matrix {
            columns: (0..columns.len()).map(column).collect(),
            width: None,
            transposed: false,
        })
    }

    /// Converts a value to a matrix. A column becomes a matrix of one column.
    pub(super) fn matrix(&mut self, value: Value) -> Checked<Matrix<Cell>> {
        match value {
            Shaped::Matrix(matrix) => Ok(matrix),
            other => self.matrix_from_columns(vec![other]),
        }
    }

    pub(super) fn matmul(&mut self, left: Value, right: Value, shown: Span) -> Checked<Value> {
        let gives_column = !matches!(right, Shaped::Matrix(_));
        let (left, right) = (self.matrix(left)?, self.matrix(right)?);
        let product = match (left.transposed, right.transposed) {
            (false, _) => self.combine_columns(left, right)?,
            (true, false) => self.cross_products(&left, &right, shown)?,
            (true, true) => {
                let flip = |matrix| Matrix { transposed: false, ..matrix };
                Matrix { transposed: true, ..self.combine_columns(flip(right), flip(left))? }
            }
        };
        let mut product = self.blank_spare_columns(product, true)?;
        Ok(if gives_column {
            Shaped::Column(product.columns.remove(0))
        } else {
            Shaped::Matrix(product)
        })
    }

    /// Multiplies by a matrix `left` that is not transposed, so each column of the product is a
    /// combination of its columns.
    fn combine_columns(
        &mut self,
        left: Matrix<Cell>,
        right: Matrix<Cell>,
    ) -> Checked<Matrix<Cell>> {
        let (weights, width): (Vec<Vec<Cell>>, _) = if right.transposed {
            let inner = self.same_length(left.length(), right.length())?;
            if inner.rows.is_some() {
                return Err(self.unknown_length());
            }
            let untransposed =
                self.untransposed(Matrix { width: None, ..right }, Some(inner.most))?;
            let cells = |column: Column<Cell>| column.into_iter().map(|part| part.cell).collect();
            (untransposed.columns.into_iter().map(cells).collect(), untransposed.width)
        } else {
            let height = self.height(&right.columns[0])?;
            let inner = self.same_length(left.length(), height)?;
            (
                right
                    .columns
                    .iter()
                    .map(|column| self.entries(column, inner.most))
                    .collect::<Checked<_>>()?,
                right.width,
            )
        };
        let mut columns = Vec::new();
        for weights in weights {
            let mut column = Vec::new();
            for (index, part) in left.columns[0].iter().enumerate() {
                self.spend(weights.len() as u64)?;
                let terms = left.columns.iter().zip(&weights);
                let terms = terms.map(|(column, weight)| {
                    self.binary(Operator::Multiply, &column[index].cell, weight)
                });
                let terms = terms.collect::<Checked<Vec<_>>>()?;
                let cell = self.add_cells(&terms)?;
                column.push(self.blank_if_empty(part.with(cell)));
            }
            columns.push(column);
        }
        Ok(Matrix { columns, width, transposed: false })
    }

    /// Multiplies the transpose of `left` by `right`. Each entry is the inner product of a column
    /// of each, and is missing if any of their cells is.
    fn cross_products(
        &mut self,
        left: &Matrix<Cell>,
        right: &Matrix<Cell>,
        shown: Span,
    ) -> Checked<Matrix<Cell>> {
        if left.width.is_some() {
            return Err(self.unknown_length());
        }
        let mut columns = Vec::new();
        for second in &right.columns {
            let mut column = Vec::new();
            for first in &left.columns {
                let (first, second) = self.comparable(first, second)?;
                column.push(Part::single(self.inner_product(first, second, shown)?));
            }
            columns.push(column);
        }
        Ok(Matrix { columns, width: right.width, transposed: false })
    }

    fn inner_product(&mut self, a: Column<Cell>, b: Column<Cell>, shown: Span) -> Checked<Cell> {
        let values = [Shaped::Column(a.clone()), Shaped::Column(b.clone())];
        let rows = self.rows_of(&values)?;
        if self.crosses_join(&rows) {
            return Err(self.fault(
                "an entry of `matmul` is missing if any cell behind it is, and so across a join it nearly always would be",
                "use `dot`, `cov` or `linreg`, which leave out the keys that a party lacks",
            ));
        }
        let present = [self.complete(&a)?, self.complete(&b)?];
        let (mut sums, mut ranges) = (Vec::new(), Vec::new());
        for row in &rows {
            let product = self.binary(Operator::Multiply, &row.cell[0], &row.cell[1])?;
            let Secret { value, scale, present } = self.secret(&product)?;
            self.opening.uncovered.push(vec![value]);
            let (values, weight) = (vec![value], self.range_factor(row, &[value]));
            let segment =
                Segment { index: 0, rows: row.rows(), values, weight, support: NodeId::ONE };
            ranges.push(vec![self.graph.any_has_key(&row.range)]);
            let (scales, lineage) = (vec![scale], present.lineage);
            let mut sample = Sample { segments: vec![segment], scales, lineage };
            if self.note_support(Aggregate::Sum, &mut sample, &[present]) {
                return Err(self.fault(
                    "`matmul` cannot withhold the small groups of a value by key that has a `where`",
                    "use `dot`",
                ));
            }
            sums.push(Cell::Secret(self.total(&sample, &[0])?));
        }
        self.note_coverage(&rows, &ranges, shown);
        let sum = self.add_cells(&sums)?;
        let sum = self.secret(&sum)?;
        let present = Presence::of(self.graph.multiply_all(present)).with(sum.present.lineage);
        Ok(Cell::Secret(Secret { present, ..sum }))
    }

    /// Where one column is a list of single values, takes the other apart to match it.
    fn comparable(
        &mut self,
        a: &Column<Cell>,
        b: &Column<Cell>,
    ) -> Checked<(Column<Cell>, Column<Cell>)> {
        let listed = |column: &Column<Cell>| column.iter().all(|part| part.rows().is_none());
        if !listed(a) && !listed(b) {
            return Ok((a.clone(), b.clone()));
        }
        let heights = (self.height(a)?, self.height(b)?);
        let length = self.same_length(heights.0, heights.1)?;
        let [a, b] = [a, b].map(|column| -> Checked<_> {
            Ok(self.entries(column, length.most)?.into_iter().map(Part::single).collect())
        });
        Ok((a?, b?))
    }

    /// A node that is 1 if no cell of `column` is missing.
    fn complete(&mut self, column: &Column<Cell>) -> Checked<NodeId> {
        let mut conditions = Vec::new();
        for part in column {
            let present = self.choose_presence(self.secret(&part.cell)?.present, &[]);
            let absent = self.graph.not(present);
            let range = self.range_factor(part, &[absent]);
            let absent = self.within_range(absent, range);
            let count = match part.rows() {
                // Multiplying by another party's row count would make a comparison between parties.
                Some(party) if self.graph.node(absent).rows.is_none() => {
                    let any = self.has_row(party, 0);
                    self.graph.multiply(absent, any)
                }
                Some(party) => self.graph.sum(absent, party),
                None => absent,
            };
            conditions.push(self.graph.equal(count, NodeId::ZERO));
        }
        Ok(self.graph.multiply_all(conditions))
    }

    /// The same matrix, stored without a pending transposition. `kept` limits its rows.
    pub(super) fn untransposed(
        &mut self,
        matrix: Matrix<Cell>,
        kept: Option<usize>,
    ) -> Checked<Matrix<Cell>> {
        if !matrix.transposed {
            return Ok(matrix);
        }
        if matrix.width.is_some() {
            return Err(self.unknown_length());
        }
        let width = self.height(&matrix.columns[0])?;
        self.spend(width.most as u64)?;
        let mut columns: Vec<Column<Cell>> = vec![Vec::new(); width.most];
        for row in matrix.columns.iter().take(kept.unwrap_or(usize::MAX)) {
            let entries = self.entries(row, width.most)?;
            columns
                .iter_mut()
                .zip(entries)
                .for_each(|(column, cell)| column.push(Part::single(cell)));
        }
        Ok(Matrix { columns, width: width.rows, transposed: false })
    }

    pub(super) fn polynomial(&mut self, coefficients: Value, x: Value) -> Checked<Value> {
        let (Shaped::Column(column) | Shaped::Fit(column)) = &coefficients else {
            let cause =
                format!("the coefficients of `poly` are {}, not a column", coefficients.kind());
            return Err(self.fault(
                cause,
                "call it as poly(party.coefficients, x) or poly(concat(1, 0, 2), x)",
            ));
        };
        let height = self.height(column)?;
        let coefficients = self.entries(column, height.most)?;
        self.zip(vec![x], &mut |compiler, cells| {
            let mut terms = Vec::new();
            for (coefficient, exponent) in coefficients.iter().zip(0..) {
                let power = compiler.power(&cells[0], exponent)?;
                terms.push(compiler.binary(Operator::Multiply, coefficient, &power)?);
                compiler.spend(1)?;
            }
            compiler.add_cells(&terms)
        })
    }

    /// Demands that two axes be equally long.
    pub(super) fn same_length(&mut self, a: Length, b: Length) -> Checked<Length> {
        match (a.rows, b.rows) {
            (Some(first), Some(second)) => {
                self.pair(first, second).map(|()| Length { most: a.most.min(b.most), ..a })
            }
            (None, Some(_)) => self.same_length(b, a),
            (Some(party), None) => {
                self.pairing.require_rows(self.job, party, b.most as u64, self.graph.origin)?;
                // A party that is paired with this one may allow fewer rows.
                self.same_length(Length { most: a.most.min(b.most), rows: None }, b)
            }
            (None, None) if a.most == b.most => Ok(a),
            (None, None) => Err(self.fault(
                format!(
                    "the shapes do not fit: one side is {} long and the other {}",
                    a.most, b.most
                ),
                "check the order of the matrices, and `transpose`",
            )),
        }
    }

    fn height(&mut self, column: &Column<Cell>) -> Checked<Length> {
        let mut most = 0;
        for part in column {
            self.keep_in_join(part.rows(), "depends on the number or the order of the rows")?;
            if part.rows().is_some_and(|space| !self.pairing.is_file(space)) {
                return Err(self.fault(
                    "rows by key cannot be taken one by one",
                    "aggregate them, or multiply the transpose of their matrix by another",
                ));
            }
            let count = part.rows().map_or(1..=1, |party| self.pairing.row_count(party).clone());
            most += *count.end() as usize;
            if count.start() != count.end() {
                return if column.len() == 1 {
                    Ok(Length { most, rows: part.rows() })
                } else {
                    Err(self.unknown_length())
                };
            }
        }
        Ok(Length { most, rows: None })
    }

    /// The first `count` rows of a column that has a [`Self::height`]. Those past its end are zero.
    fn entries(&mut self, column: &Column<Cell>, count: usize) -> Checked<Vec<Cell>> {
        self.spend(count as u64)?;
        let mut entries = Vec::new();
        for part in column {
            let Some(party) = part.rows() else {
                entries.push(part.cell.clone());
                continue;
            };
            let Secret { value, scale, present } = self.secret(&part.cell)?;
            let (lineage, present) = (present.lineage, self.choose_presence(present, &[]));
            let absent = self.graph.not(present);
            let rows =
                if column.len() == 1 { count as u64 } else { *self.pairing.row_count(party).end() };
            for row in 0..rows {
                let [value, absent] = [value, absent].map(|id| self.graph.pick(id, party, row));
                entries.push(Cell::Secret(Secret {
                    value,
                    scale,
                    present: Presence::of(self.graph.not(absent)).with(lineage),
                }));
                self.within_limits()?;
            }
        }
        Ok(entries)
    }

    pub(super) fn unknown_length(&self) -> crate::error::Fault {
        self.fault(
            "this needs to know how many rows each party has",
            "give those parties a `min_rows` equal to `max_rows`",
        )
    }
}
