//! A job run in its three steps as a protocol would run it, but on plain integers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use hushmath_job::circuit::{
    Backend, Block, ByProducts, Order, PACKED_SLOTS, Ranking, Test, descend,
};
use hushmath_job::{Integers, Outputs, Plan, Protocol};
use hushmath_table::Table;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::prelude::*;

/// The rows of each lane.
pub(crate) type Lanes = Vec<Vec<BigInt>>;

/// A back end that also holds the plan to its promises about shapes and bits.
pub(crate) struct Joint<'a> {
    plan: &'a Plan,
    /// Zero where the plan does not make it public.
    row_counts: Vec<u64>,
    block_rows: u64,
    /// The blocks of each input.
    uploads: Vec<Vec<Lanes>>,
    /// All that a receiver is given: each of the circuit's outputs.
    pub opened: Vec<Lanes>,
    /// The size of each batch of products or tests.
    pub batches: Vec<usize>,
}

pub(crate) fn run<'a>(
    plan: &'a Plan,
    tables: &[Table],
    order: Order,
    block_rows: u64,
) -> Joint<'a> {
    let tables: Vec<_> = tables.iter().map(|table| [table, table]).collect();
    run_arranged(plan, &tables, order, block_rows)
}

/// Like [`run`], given each party's table as it was read and as it was arranged.
pub(crate) fn run_arranged<'a>(
    plan: &'a Plan,
    tables: &[[&Table; 2]],
    order: Order,
    block_rows: u64,
) -> Joint<'a> {
    let circuit = plan.circuit();
    let mut uploads = vec![Vec::new(); circuit.inputs().len()];
    for (party, [table, arranged]) in tables.iter().enumerate() {
        let mut upload = |index: usize, lanes: Vec<Integers>| {
            assert_eq!(circuit.inputs()[index].party, party);
            uploads[index].push(lanes.iter().map(|lane| lane.iter().collect()).collect());
            Ok::<_, hushmath_table::Error>(())
        };
        for (index, lanes) in plan.local_singles(party, table).unwrap() {
            upload(index, lanes).unwrap();
        }
        plan.local_rows(circuit, party, arranged, block_rows as usize, upload).unwrap();
    }
    let public =
        |party: usize| if plan.rows_are_public(party) { tables[party][1].rows() } else { 0 };
    let row_counts: Vec<u64> = (0..tables.len()).map(public).collect();
    let opened =
        circuit.outputs().iter().map(|output| vec![Vec::new(); output.shape.lanes]).collect();
    let mut joint = Joint {
        plan,
        row_counts: row_counts.clone(),
        block_rows,
        uploads,
        opened,
        batches: vec![],
    };
    let outputs: Vec<usize> = (0..circuit.outputs().len()).collect();
    let Ok(()) = circuit.walk(&outputs, &row_counts, order, &mut joint);
    joint
}

/// Each party's table, with the keys of the join at random positions.
pub(crate) fn arrange(plan: &Plan, tables: &[Arc<Table>], random: &mut StdRng) -> Vec<Arc<Table>> {
    let mut free: Vec<u32> = (0..plan.join().map_or(0, |join| join.positions())).collect();
    free.shuffle(random);
    let mut taken = HashMap::new();
    let arrange = |(party, table): (usize, &Arc<Table>)| {
        let join = plan.join().filter(|join| join.key_counts(party).is_some());
        let positions: Option<Vec<u32>> = join.map(|join| {
            let keys = table.keys().map(|key| (join.set_of(party), key.unwrap().0));
            keys.map(|key| *taken.entry(key).or_insert_with(|| free.pop().unwrap())).collect()
        });
        let mut arranged = plan.arrange(party, Arc::clone(table)).unwrap();
        if let Some(positions) = positions {
            arranged = Arc::new(plan.place(party, &arranged, &positions).unwrap());
        }
        assert!(arranged.rows() <= plan.row_limit(party));
        assert!(
            !plan.rows_are_public(party)
                || plan.public_row_counts(party).contains(&arranged.rows())
        );
        arranged
    };
    tables.iter().enumerate().map(arrange).collect()
}

impl Joint<'_> {
    pub(crate) fn keys_match(&self) -> bool {
        let outputs = self.plan.circuit().outputs().iter().zip(&self.opened);
        outputs.filter(|(output, _)| output.is_guard).all(|(_, lanes)| lanes[0][0].is_zero())
    }

    pub(crate) fn outputs(&self) -> Outputs {
        assert!(self.keys_match());
        let integers = |lane: &Vec<BigInt>| lane.iter().cloned().collect();
        let opened: Vec<Vec<Integers>> =
            self.opened.iter().map(|lanes| lanes.iter().map(integers).collect()).collect();
        self.plan.finish(&opened, &self.row_counts)
    }
}

impl Backend for Joint<'_> {
    type Value = Lanes;
    type Error = Infallible;

    fn block_rows(&self) -> u64 {
        self.block_rows
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Lanes, Infallible> {
        let shape = self.plan.circuit().inputs()[index].shape;
        assert_eq!(block.is_some(), shape.rows.is_some());
        let most_rows = shape.rows.map_or(2, |party| self.plan.most_rows()[party] as usize);
        assert!(shape.lanes == 1 || shape.lanes * most_rows <= PACKED_SLOTS);

        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 1 });
        let lanes = self.uploads[index][(start / self.block_rows) as usize].clone();
        assert_eq!(lanes.len(), shape.lanes);
        assert!(lanes.iter().all(|lane| lane.len() as u64 == rows));
        // Under `spdz`, a value outside its range aborts the job.
        let range = &self.plan.circuit().inputs()[index].range;
        assert!(lanes.iter().flatten().all(|value| range.contains(value)), "{lanes:?} {range:?}");
        Ok(lanes)
    }

    fn output(
        &mut self,
        index: usize,
        block: Option<Block>,
        value: &Lanes,
    ) -> Result<(), Infallible> {
        assert_fits(value, self.plan.circuit().outputs()[index].bits);
        assert_eq!(value.len(), self.opened[index].len());
        for (lane, rows) in self.opened[index].iter_mut().zip(value) {
            assert_eq!(lane.len() as u64, block.map_or(0, |block| block.start));
            lane.extend_from_slice(rows);
        }
        Ok(())
    }

    fn add(&mut self, a: &Lanes, b: &Lanes) -> Result<Lanes, Infallible> {
        Ok(combine(a, b, |a, b| a + b))
    }

    fn scale(&mut self, value: &Lanes, factor: &BigInt) -> Result<Lanes, Infallible> {
        Ok(each(value, |value| value * factor))
    }

    fn shift(&mut self, value: &Lanes, constant: &BigInt) -> Result<Lanes, Infallible> {
        Ok(each(value, |value| value + constant))
    }

    fn multiply(&mut self, pairs: &[(&Lanes, &Lanes)]) -> Result<Vec<Lanes>, Infallible> {
        self.batches.push(pairs.len());
        Ok(pairs.iter().map(|(a, b)| combine(a, b, |a, b| a * b)).collect())
    }

    fn spread(&mut self, value: &Lanes, rows: u64) -> Result<Lanes, Infallible> {
        assert!(value.iter().all(|lane| lane.len() == 1));
        Ok(value.iter().map(|lane| vec![lane[0].clone(); rows as usize]).collect())
    }

    fn sum(&mut self, value: &Lanes) -> Result<Lanes, Infallible> {
        Ok(value.iter().map(|lane| vec![lane.iter().sum()]).collect())
    }

    fn test(&mut self, tests: &[(Test, &Lanes, u64)]) -> Result<Vec<Lanes>, Infallible> {
        self.batches.push(tests.len());
        let answer = |&(test, value, bits): &(Test, &Lanes, u64)| {
            assert_fits(value, bits);
            each(value, |value| match test {
                Test::Negative => value.is_negative().into(),
                Test::Zero => value.is_zero().into(),
            })
        };
        Ok(tests.iter().map(answer).collect())
    }

    fn gather(&mut self, value: &Lanes, rows: Range<u64>) -> Result<Lanes, Infallible> {
        Ok(value.iter().map(|lane| lane[rows.start as usize..rows.end as usize].to_vec()).collect())
    }

    fn ranked(&mut self, rankings: &[Ranking<'_, Lanes>]) -> Result<Vec<Lanes>, Infallible> {
        match self.plan.job().protocol() {
            Protocol::Prefhe | Protocol::PrefheLite => {
                Ok(rankings.iter().map(by_sorting).collect())
            }
            _ => descend(self, rankings, &mut ByProducts::new(rankings)),
        }
    }
}

/// The result of a ranking whose rows come whole, and not as bits.
fn by_sorting(Ranking { blocks, position, scale, .. }: &Ranking<'_, Lanes>) -> Lanes {
    assert_fits(position, scale.position_bits);
    blocks.iter().for_each(|block| assert_fits(block.digits[0], scale.value_bits));
    let lane = |lane: usize| {
        let mut rows: Vec<_> = blocks.iter().flat_map(|block| &block.digits[0][lane]).collect();
        assert!(rows.iter().all(|row| !row.is_negative()));
        rows.sort_by(|a, b| b.cmp(a));
        let position = u64::try_from(&position[lane][0]).unwrap();
        let (rank, past) = ((position / scale.unit) as usize, position % scale.unit);
        let at = |rank: usize| rows.get(rank).copied().cloned().unwrap_or_default();
        vec![at(rank) * (scale.unit - past) + at(rank + 1) * past]
    };
    (0..position.len()).map(lane).collect()
}

fn assert_fits(value: &Lanes, bits: u64) {
    assert!(
        value.iter().flatten().all(|value| value.bits() <= bits),
        "{value:?} passes {bits} bits"
    );
}

fn each(value: &Lanes, map: impl Fn(&BigInt) -> BigInt) -> Lanes {
    value.iter().map(|lane| lane.iter().map(&map).collect()).collect()
}

fn combine(a: &Lanes, b: &Lanes, apply: fn(&BigInt, &BigInt) -> BigInt) -> Lanes {
    assert!(a.iter().map(Vec::len).eq(b.iter().map(Vec::len)), "the operands' shapes differ");
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| apply(a, b)).collect()).collect()
}
