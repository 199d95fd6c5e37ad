//! `present` and `coalesce`, which ask whether a cell is missing.

use std::collections::HashMap;

use hushmath_table::fold;

use super::category::fold_cost;
use super::cell::{Category, Cell, Secret};
use super::presence::Presence;
use super::{Compiler, Value};
use crate::error::Checked;
use crate::finish::Step;
use crate::graph::NodeId;

impl Compiler<'_> {
    pub(super) fn present(&mut self, mut arguments: Vec<Value>) -> Checked<Value> {
        self.note_asking_for_key(&mut arguments[0]);
        self.zip(arguments, &mut |compiler, cells| compiler.is_present(&cells[0]))
    }

    pub(super) fn coalesce(&mut self, mut arguments: Vec<Value>) -> Checked<Value> {
        let asked = arguments.len() - 1;
        arguments[..asked].iter_mut().for_each(|value| self.note_asking_for_key(value));
        self.zip(arguments, &mut |compiler, cells| compiler.first_present(cells))
    }

    fn is_present(&mut self, cell: &Cell) -> Checked<Cell> {
        let present = match (cell, cell.presence()) {
            (Cell::Finished(step), _) => {
                return self.step(Step::Present(*step)).map(Cell::Finished);
            }
            (_, Some(present)) => present,
            (_, None) => self.secret(cell)?.present,
        };
        let value = self.choose_presence(present, &[]);
        Ok(Cell::Secret(Secret {
            value,
            scale: 0,
            present: Presence::ALWAYS.with(present.lineage),
        }))
    }

    fn first_present(&mut self, cells: &[Cell]) -> Checked<Cell> {
        if let Some((range, days)) = self.as_days(cells)? {
            let first = self.first_present(&days)?;
            return self.dated(&first, range);
        }
        if cells.iter().any(|cell| matches!(cell, Cell::Category(_))) {
            return self.first_label(cells).map(Cell::Category);
        }
        if cells.iter().any(|cell| matches!(cell, Cell::Finished(_))) {
            let steps = cells.iter().map(|cell| self.clear_operand(cell, false));
            let steps = steps.collect::<Checked<_>>()?;
            return self.step(Step::FirstPresent(steps)).map(Cell::Finished);
        }
        let secrets = cells.iter().map(|cell| self.secret(cell)).collect::<Checked<Vec<_>>>()?;
        let scale = secrets.iter().map(|secret| secret.scale).max().unwrap_or(0);
        let (mut first, mut presences) = (None, Vec::new());
        for &secret in secrets.iter().rev() {
            let present = self.choose_presence(secret.present, &[]);
            let value = self.rescale(secret, scale);
            first = Some(first.map_or(value, |later| self.graph.select(present, value, later)));
            presences.push(present);
        }
        let lineage = self.lineages.union(secrets.iter().map(|secret| secret.present.lineage));
        let present = Presence::of(self.graph.any(presences)).with(lineage);
        Ok(Cell::Secret(Secret { value: first.unwrap_or(NodeId::ZERO), scale, present }))
    }

    /// The first of some categories and labels that is not missing, as a category that has the
    /// labels of them all.
    fn first_label(&mut self, cells: &[Cell]) -> Checked<Category> {
        let (mut places, mut labels) = (HashMap::new(), Vec::new());
        let (mut cases, mut all_missing): (Vec<Vec<NodeId>>, _) = (Vec::new(), NodeId::ONE);
        for cell in cells {
            let (theirs, present): (Vec<(String, NodeId)>, _) = match cell {
                Cell::Label(label) => (vec![(label.to_string(), NodeId::ONE)], NodeId::ONE),
                &Cell::Category(category) => {
                    let labels = self.labels(category).into_owned().into_iter().zip(0..);
                    let case = |(label, code)| (label, self.has_code(category, code));
                    (labels.map(case).collect(), category.present)
                }
                _ => {
                    return Err(self.fault(
                        "this mixes labels and numbers",
                        "give `coalesce` only numbers, or only categories and labels in quotes",
                    ));
                }
            };
            for (label, has_it) in theirs {
                self.spend(fold_cost(&label))?;
                let place = *places.entry(fold(&label)).or_insert_with(|| {
                    labels.push(label);
                    cases.push(Vec::new());
                    labels.len() - 1
                });
                cases[place].push(self.graph.multiply_all([all_missing, present, has_it]));
            }
            let missing = self.graph.not(present);
            all_missing = self.graph.multiply(all_missing, missing);
        }
        let indicators = cases.into_iter().map(|cases| self.graph.one_of(cases)).collect();
        let lineages = cells.iter().filter_map(Cell::presence).map(|present| present.lineage);
        let present = Presence::of(self.graph.not(all_missing)).with(self.lineages.union(lineages));
        Ok(self.category_of(labels.into(), indicators, None, present))
    }
}
