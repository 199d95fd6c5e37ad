//! Finds the results that are computed alike, so that they can share wires.
//!
//! A `by` over fifty labels, or a matrix product, is many small computations of one form. Side by
//! side in the slots of one ciphertext they cost as much as one.

use std::collections::HashMap;

use super::PACKED_SLOTS;
use crate::graph::{Node, NodeId, Op, Owner, Source};
use crate::pairing::Pairing;

/// After this many nodes the remaining roots are left unpacked, since roots that share a large
/// computation would otherwise take quadratic time.
const BUDGET: usize = 1_000_000;

/// A computation with its nodes numbered in the order met, and its leaves reduced to their owner.
type Structure = Vec<(Op, Option<usize>)>;

/// A bound on a table's rows, from which it follows how many columns share a ciphertext.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowBound(u32);

impl RowBound {
    /// The number of different bounds.
    pub const COUNT: usize = PACKED_SLOTS.ilog2() as usize + 1;
    /// The bound of tables that are too long for two columns to share a ciphertext.
    pub const LONG: RowBound = RowBound(PACKED_SLOTS.ilog2());

    /// The tightest bound on so many rows.
    pub fn of(rows: u64) -> RowBound {
        RowBound(rows.clamp(2, PACKED_SLOTS as u64).next_power_of_two().ilog2())
    }

    /// The most rows that are within it, unless it is [`RowBound::LONG`].
    pub(crate) fn rows(self) -> u64 {
        1 << self.0
    }

    /// A number below [`RowBound::COUNT`] that no other bound has.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Splits those of `roots` that have the indices in `part` into packs of the same structure, and gives
/// each pack as such indices. `most_rows` bounds the rows of a space.
pub(crate) fn packs(
    nodes: &[Node],
    pairing: &Pairing,
    roots: &[NodeId],
    part: &[usize],
    most_rows: impl Fn(usize) -> u64,
) -> Vec<Vec<usize>> {
    let mut packs: Vec<Vec<usize>> = Vec::new();
    let mut open: HashMap<Structure, usize> = HashMap::new();
    let mut budget = BUDGET;
    for &index in part {
        let Some(structure) = structure(nodes, pairing, roots[index], &mut budget) else {
            packs.push(vec![index]);
            continue;
        };
        let rows =
            structure.iter().filter_map(|&(_, rows)| rows).map(&most_rows).max().unwrap_or(0);
        let lanes = PACKED_SLOTS as u64 / rows.max(2).next_power_of_two();
        match open.get(&structure) {
            Some(&pack) if (packs[pack].len() as u64) < lanes => packs[pack].push(index),
            _ => {
                open.insert(structure, packs.len());
                packs.push(vec![index]);
            }
        }
    }
    packs
}

fn structure(
    nodes: &[Node],
    pairing: &Pairing,
    root: NodeId,
    budget: &mut usize,
) -> Option<Structure> {
    let mut numbers: HashMap<NodeId, usize> = HashMap::from([(root, 0)]);
    let mut queue = vec![root];
    let mut structure = Structure::new();
    while let Some(id) = queue.get(structure.len()) {
        let node = &nodes[id.index()];
        let op = match node.owner {
            Owner::Party(party) => Op::Source(party, Source::RowCount),
            _ => {
                for operand in node.op.operands() {
                    *budget = budget.checked_sub(1)?;
                    numbers.entry(operand).or_insert_with(|| {
                        queue.push(operand);
                        queue.len() - 1
                    });
                }
                node.op.renumbered(|operand| numbers[&operand])
            }
        };
        structure.push((op, node.rows.map(|space| pairing.representative(space))));
    }
    Some(structure)
}
