//! Computes sums, maxima and rankings in the clear, with work that grows with rows plus cells.
//!
//! A `by` gives each cell a reduction of its own, whose operand is zero outside the cell. Walking
//! those as a circuit would take every row once for each cell. Here each operand is written as
//! [`terms`] that say which rows they are in. One pass then computes the codes and factors of all
//! terms, a [`tree`] sorts each block's rows into the cells, and each cell's [`total`] takes only
//! its own.

mod terms;
#[cfg(test)]
mod tests;
mod total;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hushmath_table::Error;
use num_bigint::BigInt;

use self::terms::{Expander, Term};
use self::total::{State, Total};
use self::tree::Tree;
use super::Plan;
use super::gather::{behind, rows_of_next};
use super::run::{CLEAR_BLOCK_ROWS, local_inputs};
use crate::Integers;
use crate::circuit::{KeptRows, Ranking};
use crate::clear::{Tables, ranked};
use crate::graph::{Fold, Node, NodeId, Op, Test};

/// A block is shortened so that its codes and factors have about this many values together.
const VALUES_AT_ONCE: usize = 1 << 22;

/// Reductions by stage. Each needs only the results of earlier stages.
pub(super) type Stages = BTreeMap<usize, Vec<NodeId>>;

/// The totals over the rows of one space.
#[derive(Default)]
struct Pass {
    /// The codes and factors that the terms need, each with its place in a block.
    columns: HashMap<NodeId, usize>,
    tree: Tree<Entry>,
    totals: Vec<Total>,
    needs_keys: bool,
}

/// What a term adds to a total in the rows that it selects.
struct Entry {
    total: usize,
    coefficient: BigInt,
    /// The place of each factor in a block, and its exponent.
    factors: Vec<(usize, u32)>,
}

impl Plan {
    /// About how many values a party's local step computes for each row. The cells of a `by` that
    /// it sums up by itself count as one.
    #[doc(hidden)]
    pub fn values_per_row(&self, party: usize) -> usize {
        let nodes = &self.program.nodes;
        let [(_, singles), (_, columns)] =
            [false, true].map(|by_row| local_inputs(&self.circuit, party, by_row));
        let (mut expander, mut tree) = (Expander::new(nodes), Tree::default());
        for id in behind(nodes, &singles, |_, node| node.rows.is_none()) {
            for (operand, _) in self.parts(&nodes[id.index()].op, |_| false) {
                for term in expander.terms(operand).iter() {
                    let path = term.selectors.iter();
                    tree.insert(path.map(|selector| (selector.code.index(), selector.value)), ());
                }
            }
        }
        columns.len() + tree.most_steps()
    }

    /// The reductions behind `roots` that need nothing but parties' files as they were read. Those
    /// include the counts of keys, which so need no table with a row for each key.
    pub(super) fn reductions_of_files(&self, roots: &[NodeId]) -> Stages {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        stages(nodes, behind(nodes, roots, |_, _| true), |node| match node.op {
            Op::Source(space, _) => pairing.is_file(space),
            ref op => !matches!(op, Op::PerKey(..)),
        })
    }

    /// Adds the value of every reduction behind `roots` to `tables`, which has all that they read.
    pub(super) fn reduce_all(
        &self,
        roots: &[NodeId],
        tables: &mut Tables<'_>,
    ) -> Result<(), Error> {
        let (nodes, is_known) = (&self.program.nodes, |id| tables.singles.contains_key(&id));
        let mut found = behind(nodes, roots, |id, node| !node.is_read() && !is_known(id));
        found.retain(|&id| !is_known(id));
        self.reduce(stages(nodes, found, |_| true), tables)
    }

    /// Adds the values of some reductions to `tables`, in one pass over each space for each stage.
    pub(super) fn reduce(&self, stages: Stages, tables: &mut Tables<'_>) -> Result<(), Error> {
        let mut expander = Expander::new(&self.program.nodes);
        for stage in stages.into_values() {
            let values = self.reduce_stage(&stage, &mut expander, tables)?;
            tables.singles.extend(stage.into_iter().zip(values));
        }
        Ok(())
    }

    fn reduce_stage(
        &self,
        stage: &[NodeId],
        expander: &mut Expander<'_>,
        tables: &Tables<'_>,
    ) -> Result<Vec<BigInt>, Error> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let (mut parts, mut singles) = (Vec::new(), BTreeSet::new());
        for id in stage {
            let op = &nodes[id.index()].op;
            for (operand, state) in self.parts(op, |id| tables.columns.contains_key(&id)) {
                let terms = expander.terms(operand);
                let factors = terms.iter().flat_map(|term| &term.factors).map(|&(id, _)| id);
                singles.extend(factors.filter(|id| nodes[id.index()].rows.is_none()));
                let space = nodes[operand.index()].rows.map(|space| pairing.representative(space));
                parts.push((space, state, terms));
            }
            if let Op::Ranked(ranking) = op {
                singles.insert(ranking.position);
            }
        }
        let singles = Vec::from_iter(singles);
        let values = self.collect(&singles, tables)?;
        let singles: HashMap<NodeId, Integers> = singles.into_iter().zip(values).collect();

        let (mut passes, mut spaces) = (BTreeMap::<_, Pass>::new(), Vec::new());
        for (space, state, terms) in parts {
            passes.entry(space).or_default().add(state, &terms, &singles);
            spaces.push(space);
        }
        let mut results = HashMap::new();
        for (space, pass) in passes {
            results.insert(space, self.run_pass(space, pass, tables)?.into_iter());
        }
        let mut results = spaces.into_iter().filter_map(|space| results.get_mut(&space)?.next());
        let value = |id: &NodeId| match &nodes[id.index()].op {
            Op::Ranked(ranking) => {
                let parts: Vec<Integers> = results.by_ref().take(ranking.parts.len()).collect();
                let blocks = parts.iter();
                let blocks =
                    blocks.map(|part| KeptRows { rows: part.len() as u64, digits: vec![part] });
                let (blocks, position) = (blocks.collect(), &singles[&ranking.position]);
                ranked(&Ranking { blocks, position, scale: ranking.scale })
            }
            _ => results.next().unwrap_or_default().sum(),
        };
        Ok(stage.iter().map(value).collect())
    }

    /// Each node whose rows a reduction takes, and what it keeps of them. A value by key that
    /// `is_stored` is read from its table.
    fn parts(&self, reduction: &Op, is_stored: impl Fn(NodeId) -> bool) -> Vec<(NodeId, State)> {
        match reduction {
            &Op::Sum(id) => vec![match self.program.nodes[id.index()].op {
                Op::Test(Test::Negative, operand) => (operand, State::Negatives(BigInt::ZERO)),
                Op::PerKey(Fold::Max, operand, _) if !is_stored(id) => {
                    (operand, State::MaxByKey(Default::default()))
                }
                _ => (id, State::Sum(BigInt::ZERO)),
            }],
            Op::Max(id, floor) => vec![(*id, State::Max(floor.clone()))],
            Op::Ranked(ranking) => {
                let parts = ranking.parts.iter();
                parts.map(|part| (part.value, State::Kept(Integers::default()))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The result of each total of a pass over a space, or over a single row.
    fn run_pass(
        &self,
        space: Option<usize>,
        mut pass: Pass,
        tables: &Tables<'_>,
    ) -> Result<Vec<Integers>, Error> {
        let mut columns = vec![NodeId::ZERO; pass.columns.len()];
        pass.columns.iter().for_each(|(&id, &place)| columns[place] = id);
        let block_rows = (VALUES_AT_ONCE / columns.len().max(1)).clamp(1, CLEAR_BLOCK_ROWS);
        let mut keys = space.filter(|_| pass.needs_keys).map(|space| tables.file(space).keys());
        let (mut key, mut rows_left) = (0, 0);
        let (mut block, mut rows) = (Vec::new(), u64::from(space.is_none()));
        self.walk_clear(&columns, tables, block_rows, &mut |_, values: &Integers| {
            block.push(values.clone());
            if block.len() < columns.len() {
                return Ok(());
            }
            let mut row_keys = Vec::new();
            while let Some(keys) = keys.as_mut().filter(|_| row_keys.len() < values.len()) {
                if rows_left == 0 {
                    (key, rows_left) = (key + 1, rows_of_next(keys)?);
                }
                rows_left -= 1;
                row_keys.push(key);
            }
            pass.take(&std::mem::take(&mut block), &row_keys);
            rows += values.len() as u64;
            Ok::<_, Error>(())
        })?;
        Ok(pass.totals.into_iter().map(|total| total.finish(rows)).collect())
    }
}

impl Pass {
    /// Adds the total of some terms. `singles` has those of their factors that do not vary by row.
    fn add(&mut self, state: State, terms: &[Term], singles: &HashMap<NodeId, Integers>) {
        let is_by_key = matches!(state, State::MaxByKey(_));
        let (total, mut base) = (self.totals.len(), BigInt::ZERO);
        let mut place = |id: NodeId| {
            let next = self.columns.len();
            *self.columns.entry(id).or_insert(next)
        };
        for term in terms {
            let (mut coefficient, mut factors) = (term.coefficient.clone(), Vec::new());
            for &(id, exponent) in &term.factors {
                match singles.get(&id) {
                    Some(value) => coefficient *= value.sum().pow(exponent),
                    None => factors.push((place(id), exponent)),
                }
            }
            // A maximum by key must see each row of a key that is not zero.
            if factors.is_empty() && term.selectors.is_empty() && !is_by_key {
                base += coefficient;
                continue;
            }
            let path = term.selectors.iter().map(|selector| (place(selector.code), selector.value));
            self.tree.insert(path, Entry { total, coefficient, factors });
        }
        self.needs_keys |= is_by_key;
        self.totals.push(Total::new(state, base));
    }

    /// Takes the next block, column by column. `keys` numbers the key of each row, if that is needed.
    fn take(&mut self, block: &[Integers], keys: &[u64]) {
        let mut waiting = Vec::new();
        self.tree.visit(block, |Entry { total, coefficient, factors }, rows| {
            let factors = factors.iter().map(|&(place, power)| block[place].at(rows).power(power));
            let values = match factors.reduce(|a, b| a.multiply(&b)) {
                Some(product) => product.scale(coefficient),
                None => Integers::repeat(coefficient, rows.len()),
            };
            waiting.extend(self.totals[*total].add_term(rows, values).then_some(*total));
        });
        waiting.into_iter().for_each(|total| self.totals[total].end_block(keys));
    }
}

/// The reductions among some nodes that are `ready`, as all those are that they are computed from.
fn stages(nodes: &[Node], among: BTreeSet<NodeId>, ready: impl Fn(&Node) -> bool) -> Stages {
    // How many reductions lie on the longest path to each node, or `None` if it is not ready.
    let mut depths: HashMap<NodeId, Option<usize>> = HashMap::new();
    let mut stages = Stages::new();
    for id in among {
        let node = &nodes[id.index()];
        let mut operands = node.op.operands();
        if let Op::Sum(operand) = node.op
            && let Op::PerKey(Fold::Max, rows, _) = nodes[operand.index()].op
        {
            operands = vec![rows];
        }
        let mut before = operands.iter().map(|id| depths.get(id).copied().unwrap_or(Some(0)));
        let mut depth = before.try_fold(0, |most, depth| Some(most.max(depth?)));
        depth = depth.filter(|_| ready(node));
        if let (Op::Sum(_) | Op::Max(..) | Op::Ranked(_), Some(depth)) = (&node.op, &mut depth) {
            *depth += 1;
            stages.entry(*depth).or_default().push(id);
        }
        depths.insert(id, depth);
    }
    stages
}
