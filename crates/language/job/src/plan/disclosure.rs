//! What a job reveals, for those who have to approve it.

use std::collections::BTreeSet;

use super::{Exposure, Plan};
use crate::compile::Coverage;
use crate::file::Definition;
use crate::shape::Shaped;

/// What the receivers learn from one output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disclosure {
    /// The output's name.
    pub name: String,
    /// Its whole expression on one line, with escapes for characters that could mislead a reader.
    pub expression: String,
    /// Its shape in words, such as "a single number".
    pub shape: &'static str,
    /// What they learn besides its value, because they finish it in the clear.
    pub operands: Vec<String>,
    /// Which rows each aggregate behind it covers, in a job with `align = "join"`.
    pub covers: Vec<Coverage>,

    /// The ways in which its value or its operands can expose single rows.
    pub exposures: Vec<Exposure>,
    /// Whether the job's `min_count` can withhold it, or a part of it.
    pub can_be_withheld: bool,
    /// Whether all of it is withheld whatever the data, since the tables cannot have enough rows.
    pub is_always_withheld: bool,
}

/// A definition under `[let]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Let {
    /// Its name.
    pub name: String,
    /// Its whole expression, written like [`Disclosure::expression`].
    pub expression: String,
    /// Whether some output uses it. If none does, it reveals nothing.
    pub is_used: bool,
}

impl Plan {
    /// What each output reveals, in the order of the job file.
    pub fn disclosures(&self) -> Vec<Disclosure> {
        let exposures = self.exposures();
        let withheld = self.program.finish.withheld(|_| true);
        let never_shown = self.program.finish.withheld(|_| false);
        let disclose = |index: usize| {
            let (definition, output) = (&self.job.outputs[index], &self.program.outputs[index]);
            let mut exposures = exposures[output.revealed.index].clone();
            let (mut can_be_withheld, mut is_always_withheld) = (false, true);
            output.steps.each_cell(&mut |&step, party| {
                exposures.extend(party.map(|_| Exposure::EveryRow));
                can_be_withheld |= withheld.contains(step);
                is_always_withheld &= never_shown.contains(step);
            });
            if let Shaped::Matrix(matrix) = &output.steps {
                exposures.extend(matrix.width.map(|_| Exposure::EveryRow));
            }
            Disclosure {
                name: definition.name.clone(),
                expression: definition.shown.clone(),
                shape: match output.steps {
                    Shaped::Groups(..) => "a value for each label",
                    _ => output.steps.kind(),
                },
                operands: output.revealed.operands.iter().map(|text| text.to_string()).collect(),
                covers: output.revealed.coverage.iter().map(|rows| Coverage::clone(rows)).collect(),

                exposures: exposures.into_iter().collect(),
                can_be_withheld,
                is_always_withheld,
            }
        };
        self.file_order().into_iter().map(disclose).collect()
    }

    /// The definitions under `[let]`, in the order of the job file.
    pub fn lets(&self) -> Vec<Let> {
        let used: BTreeSet<usize> = self.program.used_lets.iter().copied().collect();
        let describe = |index: usize| Let {
            name: self.job.lets[index].name.clone(),
            expression: self.job.lets[index].shown.clone(),
            is_used: used.contains(&index),
        };
        file_order(&self.job.lets).into_iter().map(describe).collect()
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

    /// The indices of the outputs in the order of the job file. The outputs themselves are kept
    /// sorted by name.
    pub(super) fn file_order(&self) -> Vec<usize> {
        file_order(&self.job.outputs)
    }
}

fn file_order(definitions: &[Definition]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..definitions.len()).collect();
    order.sort_by_key(|&index| definitions[index].expression.span.start);
    order
}
