//! What a job shows, for those who have to approve it.

use super::Plan;
use crate::compile::Note;
use crate::shape::Shaped;

/// What the receivers learn from one output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disclosure {
    /// The output's name.
    pub name: String,
    /// Its expression, cut short if it is long.
    pub expression: String,
    /// Its shape in words, such as "a single number".
    pub shape: &'static str,
    /// What they learn besides its value, because they finish it in the clear.
    pub operands: Vec<String>,
    /// Whether it has a value for each of some party's rows.
    pub row_by_row: bool,
    /// Whether it uses `where` or `by`, and so may be about very few rows.
    pub selects_rows: bool,
}

impl Plan {
    /// One for each output, in the order of the job file.
    pub fn disclosures(&self) -> Vec<Disclosure> {
        let disclose = |index: usize| {
            let (definition, output) = (&self.job.outputs[index], &self.program.outputs[index]);
            let mut row_by_row = false;
            output.steps.each_cell(&mut |_, party| row_by_row |= party.is_some());
            let operand = |note: &Note| {
                if let Note::Operand(text) = note { Some(text.to_string()) } else { None }
            };
            Disclosure {
                name: definition.name.clone(),
                expression: self.job.text.quote(definition.expression.span),
                shape: match output.steps {
                    Shaped::Groups(..) => "a value for each label",
                    _ => output.steps.kind(),
                },
                operands: output.notes.iter().filter_map(operand).collect(),
                row_by_row,
                selects_rows: output.notes.contains(&Note::SelectsRows),
            }
        };
        self.file_order().into_iter().map(disclose).collect()
    }

    /// Each column that is used as `all.column`, with the parties that have it.
    pub fn concatenations(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.program
            .concatenations
            .iter()
            .map(|(column, parties)| (column.as_str(), parties.as_slice()))
    }

    /// The sets of parties whose rows are paired.
    pub fn pairings(&self) -> Vec<Vec<usize>> {
        self.program.pairing.classes()
    }

    /// The indices of the outputs, which are kept sorted by name.
    pub(super) fn file_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.job.outputs.len()).collect();
        order.sort_by_key(|&index| self.job.outputs[index].expression.span.start);
        order
    }
}
