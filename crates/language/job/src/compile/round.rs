//! `round(x, d)`, and who computes it.
//!
//! A party rounds a formula in its own columns, or a total of its own, and the result is a secret
//! like any other. The receiver rounds the rest, as its last step.

use std::collections::HashMap;
use std::mem::{replace, take};

use num_traits::ToPrimitive;

use super::cell::Cell;
use super::formula::OwnFormula;
use super::{Compiler, Value};
use crate::decimal::MAX_DIGITS;
use crate::error::{Checked, Span};
use crate::finish::{Step, StepId};
use crate::syntax::{Call, Expression};

impl Compiler<'_> {
    #[inline(never)]
    pub(super) fn round(&mut self, call: &Call, span: Span) -> Checked<Value> {
        let decimals = call.arguments.get(1).map_or(Ok(0), |decimals| self.decimals(decimals))?;
        let (earlier_notes, earlier_uses) = (take(&mut self.operands), self.opening.through.len());
        let is_nested = replace(&mut self.holding.is_on, true);
        let argument = self.evaluate(&call.arguments[0])?;
        self.graph.origin = span;
        self.note_revealed(&argument, call.arguments[0].shown);
        let (rounded, finished) = self.rounded(argument, decimals)?;
        self.holding.is_on = is_nested;

        let notes = replace(&mut self.operands, earlier_notes);
        if finished.is_empty() {
            let uses = self.opening.through.split_off(earlier_uses);
            self.opening.through_round.extend(uses);
        } else {
            self.operands.extend(notes);
            if !is_nested {
                self.release(&finished)?;
            }
        }
        Ok(rounded)
    }

    /// The rounded value, and the steps behind it if the receiver is to finish it.
    fn rounded(&mut self, argument: Value, decimals: i32) -> Checked<(Value, Vec<StepId>)> {
        let (mut is_secret, mut is_rounded, mut secret_rows) = (true, true, false);
        let mut spaces = Vec::new();
        argument.each_cell(&mut |cell, space| {
            let scale = if let Cell::Secret(secret) = cell { Some(secret.scale) } else { None };
            is_secret &= scale.is_some();
            is_rounded &= scale.is_some_and(|scale| i64::from(scale) <= decimals.into());
            secret_rows |= scale.is_some() && space.is_some();
            spaces.extend(space);
        });
        if is_rounded {
            return Ok((argument, Vec::new()));
        }
        let mut roots = Vec::new();
        let held = argument.try_map(&mut |cell| {
            roots.push(self.reveal(cell)?);
            Checked::Ok(Cell::Finished(roots[roots.len() - 1]))
        })?;

        // A finished total stays finished, so that it still combines with others.
        let wants_secret = |own: &OwnFormula| is_secret || !spaces.is_empty() || own.is_constant();
        let mut secrets = HashMap::new();
        if let Some(formulas) = self.own_formulas(&roots, wants_secret)? {
            for (root, own) in roots.iter().zip(formulas) {
                secrets.insert(*root, self.round_locally(own, decimals)?);
            }
        }
        let finished = if secrets.is_empty() { self.steps_behind(&roots)? } else { Vec::new() };
        if secrets.is_empty() && !spaces.is_empty() {
            self.check_rows_for_receiver(&finished, secret_rows)?;
        }
        let rounded = self.zip(vec![held], &mut |compiler, cells| {
            let root = compiler.reveal(&cells[0])?;
            match secrets.get(&root) {
                Some(&secret) => Ok(Cell::Secret(secret)),
                None => compiler.step(Step::Round(root, decimals)).map(Cell::Finished),
            }
        })?;
        Ok((rounded, finished))
    }

    /// The formula of each of `roots`, if each has one that is `wanted`.
    fn own_formulas(
        &mut self,
        roots: &[StepId],
        wanted: impl Fn(&OwnFormula) -> bool,
    ) -> Checked<Option<Vec<OwnFormula>>> {
        roots.iter().map(|&root| Ok(self.own_formula(root)?.filter(&wanted))).collect()
    }

    /// Refuses to round rows that no party can round, unless the receiver would finish them anyway.
    fn check_rows_for_receiver(&self, steps: &[StepId], are_secret: bool) -> Checked<()> {
        let reads = steps.iter().filter_map(|&step| self.read_by(step));
        let spaces: Vec<usize> = reads.filter_map(|read| self.graph.node(read.node).rows).collect();
        let mut parties =
            spaces.iter().map(|&space| &self.job.parties[self.pairing.party_of(space)]);
        if let Some(party) = parties.find(|party| party.dataset().is_some()) {
            return Err(self.fault(
                format!(
                    "the rows of `{}` cannot be rounded, since a dataset has no local step",
                    party.name()
                ),
                "drop `dataset`, store the rounded column, or round the aggregate",
            ));
        }
        let is_joined = spaces.iter().any(|&space| self.pairing.is_joined(space));
        if are_secret || is_joined || self.barred_among(steps).is_some() {
            return Err(self.fault(
                "a party rounds its rows by itself, and this mixes the values of several parties",
                "round each party's part, as in `round(1 / a.x, 6) * b.y`, or round the aggregate",
            ));
        }
        Ok(())
    }

    /// The second argument of `round`.
    fn decimals(&mut self, argument: &Expression) -> Checked<i32> {
        let value = self.evaluate(argument)?;
        let whole = self.scalar_constant(&value).filter(|number| number.scale == 0);
        let decimals = whole.and_then(|number| number.digits.to_i32());
        decimals.filter(|decimals| decimals.unsigned_abs() <= MAX_DIGITS).ok_or_else(|| {
            argument.span.fault(
                format!(
                    "the decimals of `round` must be a constant whole number from -{MAX_DIGITS} to {MAX_DIGITS}"
                ),
                "write round(x, 2) for hundredths, or round(x, -1) for tens",
            )
        })
    }
}
