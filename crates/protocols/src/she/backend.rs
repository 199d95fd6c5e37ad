//! Walks a circuit on the evaluator, for real or dry.

use std::ops::Range;

use hushmath_job::Plan;
use hushmath_job::circuit::{Backend, Block, Input, Order, Test};
use hushmath_member::{Error, Result};
use hushmath_she::{Declaration, Evaluator, Forms, Output, Value};
use num_bigint::BigInt;

use super::{BLOCK_ROWS, DryRun};
use crate::classify::Classify;
use crate::refusals::cannot_compare;

/// Outputs wait until they have this many rows, so that they share their batches.
pub(super) const ROWS_AT_ONCE: usize = 8 * BLOCK_ROWS;

type Load<'a> = dyn FnMut(&mut Evaluator<'_>, usize, Option<Block>) -> Result<Value> + 'a;

/// The circuit's back end on an evaluator.
pub(super) struct Walk<'a, 'link> {
    pub evaluator: &'a mut Evaluator<'link>,
    pub block_rows: u64,
    pub load: &'a mut Load<'a>,
    /// Takes each block of each output.
    pub store: &'a mut dyn FnMut(usize, Vec<Output>) -> Result<()>,
    /// The outputs that wait for [`ROWS_AT_ONCE`] rows.
    pub waiting: Vec<(usize, Value)>,
}

impl Walk<'_, '_> {
    pub(super) fn run(mut self, plan: &Plan, outputs: &[usize], row_counts: &[u64]) -> Result<()> {
        plan.circuit().walk(outputs, row_counts, Order::ByLevel, &mut self)?;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let finished = self
            .evaluator
            .finish(&waiting.iter().map(|(_, value)| value).collect::<Vec<_>>())
            .classify()?;
        waiting.iter().zip(finished).try_for_each(|((output, _), rows)| (self.store)(*output, rows))
    }
}

/// Walks the plan without keys. An input is uploaded in the forms that the job reads, and a dataset
/// in both.
pub(super) fn dry_run(plan: &Plan, row_counts: &[u64]) -> Result<DryRun> {
    let inputs = plan.circuit().inputs();
    let mut evaluator = Evaluator::dry(plan.job().proxies()).classify()?;
    let declare = |input: &Input, forms| {
        Declaration::new(input.range.start().clone(), input.range.end().clone(), forms)
    };
    let mut load = |evaluator: &mut Evaluator<'_>, index: usize, block: Option<Block>| {
        let declaration = declare(&inputs[index], Forms::Both).classify()?;
        let rows = block.map_or(1, |block| block.rows as usize);
        evaluator.placeholder(index, &declaration, rows).classify()
    };
    let walk = Walk {
        evaluator: &mut evaluator,
        block_rows: u64::MAX,
        load: &mut load,
        store: &mut |_, _| Ok(()),
        waiting: Vec::new(),
    };
    walk.run(plan, &(0..plan.circuit().outputs().len()).collect::<Vec<_>>(), row_counts)?;
    let declaration = |(index, input): (usize, &Input)| {
        declare(
            input,
            plan.job().parties()[input.party]
                .dataset()
                .map_or(evaluator.forms(index), |_| Forms::Both),
        )
    };
    Ok(DryRun {
        declarations: inputs
            .iter()
            .enumerate()
            .map(declaration)
            .collect::<Result<_, _>>()
            .classify()?,
        counts: evaluator.counts(),
    })
}

impl Backend for Walk<'_, '_> {
    type Value = Value;
    type Error = Error;

    fn block_rows(&self) -> u64 {
        self.block_rows
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Value> {
        (self.load)(self.evaluator, index, block)
    }

    fn output(&mut self, index: usize, block: Option<Block>, value: &Value) -> Result<()> {
        self.waiting.push((index, value.clone()));
        let is_full = block.is_some()
            && self.waiting.iter().map(|(_, value)| value.rows()).sum::<usize>() >= ROWS_AT_ONCE;
        if is_full { self.flush() } else { Ok(()) }
    }

    fn add(&mut self, a: &Value, b: &Value) -> Result<Value> {
        self.evaluator.add(a, b).classify()
    }

    fn scale(&mut self, value: &Value, factor: &BigInt) -> Result<Value> {
        self.evaluator.scale(value, factor).classify()
    }

    fn shift(&mut self, value: &Value, constant: &BigInt) -> Result<Value> {
        self.evaluator.shift(value, constant).classify()
    }

    fn multiply(&mut self, pairs: &[(&Value, &Value)]) -> Result<Vec<Value>> {
        self.evaluator.multiply(pairs).classify()
    }

    fn spread(&mut self, value: &Value, rows: u64) -> Result<Value> {
        self.evaluator.spread(value, rows as usize).classify()
    }

    fn sum(&mut self, value: &Value) -> Result<Value> {
        self.evaluator.sum(value).classify()
    }

    fn test(&mut self, _: &[(Test, &Value, u64)]) -> Result<Vec<Value>> {
        Err(cannot_compare())
    }

    fn gather(&mut self, _: &Value, _: Range<u64>) -> Result<Value> {
        Err(cannot_compare())
    }
}
