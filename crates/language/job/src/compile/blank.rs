//! Zeroes the padding cells, which stand for no part of a value.
//!
//! A plan is made before any party's rows are counted. So it has cells for the columns that a
//! matrix might have had, and for the rows of a table that turns out empty. The receiver is given
//! those too, and sums run over them, so they must hold zeros.

use super::Compiler;
use super::cell::{Cell, Secret};
use super::date::Date;
use super::presence::Presence;
use crate::error::Checked;
use crate::graph::NodeId;
use crate::shape::{Matrix, Part};

impl Compiler<'_> {
    /// Blanks the columns past the matrix's width. In a product their values are zero already, and
    /// a further factor would only deepen the circuit.
    pub(super) fn blank_spare_columns(
        &mut self,
        mut matrix: Matrix<Cell>,
        is_product: bool,
    ) -> Checked<Matrix<Cell>> {
        let Some(party) = matrix.width else { return Ok(matrix) };
        for (index, column) in matrix.columns.iter_mut().enumerate() {
            let exists = self.has_row(party, index);
            for part in column {
                let Cell::Secret(secret) = &mut part.cell else {
                    return Err(self.unknown_length());
                };
                if !is_product || secret.present != Presence::ALWAYS {
                    *secret = self.blank_unless(exists, *secret);
                }
            }
        }
        Ok(matrix)
    }

    /// Blanks a total that stands for every row of a party, if that party has none.
    pub(super) fn blank_if_empty(&mut self, mut part: Part<Cell>) -> Part<Cell> {
        if let (Some(party), Cell::Secret(secret) | Cell::Date(Date { days: secret, .. })) =
            (part.rows(), &mut part.cell)
        {
            let is_total = |id: NodeId| {
                self.graph.node(id).rows.is_none() && self.graph.as_constant(id).is_none()
            };
            let Presence { exact, strict, .. } = secret.present;
            let totals = (is_total(secret.value), is_total(exact) || is_total(strict));
            if totals != (false, false) {
                let exists = self.has_row(party, 0);
                let blank = self.blank_unless(exists, *secret);
                secret.value = if totals.0 { blank.value } else { secret.value };
                secret.present = if totals.1 { blank.present } else { secret.present };
            }
        }
        part
    }

    /// A node that is 1 if the party has a row with this index.
    pub(super) fn has_row(&mut self, party: usize, row: usize) -> NodeId {
        let (row, count) = (self.graph.constant(row), self.graph.row_count(party));
        self.graph.less(row, count)
    }

    fn blank_unless(&mut self, exists: NodeId, Secret { value, scale, present }: Secret) -> Secret {
        let absent = present.map(|present| {
            let absent = self.graph.not(present);
            self.graph.multiply(absent, exists)
        });
        let value = self.graph.multiply(value, exists);
        Secret { value, scale, present: absent.map(|absent| self.graph.not(absent)) }
    }
}
