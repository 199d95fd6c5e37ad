//! Where each ciphertext is in a party's upload.
//!
//! First come the inputs that are single values, and then, for each N rows, the inputs over rows.
//! An input has one ciphertext for each plaintext prime that an output needs it under.

use hushmath_job::{Integers, Plan};

use super::{chunks, width};

pub(crate) struct Layout {
    degree: usize,
    /// By input.
    places: Vec<Place>,
    /// By party: the prime of each record among its single values, and within each N rows.
    primes: Vec<[Vec<usize>; 2]>,
}

struct Place {
    party: usize,
    over_rows: bool,
    offset: u64,
    primes: usize,
}

impl Layout {
    /// `outputs` has those of each prime, which are among those of the primes before it.
    pub(super) fn new(plan: &Plan, outputs: &[Vec<usize>], degree: usize) -> Self {
        let inputs = plan.circuit().inputs();
        let mut counts = vec![0; inputs.len()];
        outputs
            .iter()
            .flat_map(|outputs| plan.circuit().inputs_of(outputs))
            .for_each(|input| counts[input] += 1);
        let mut primes = vec![[Vec::new(), Vec::new()]; plan.job().parties().len()];
        let place = |(input, count): (&hushmath_job::circuit::Input, usize)| {
            let over_rows = input.shape.rows.is_some();
            let section: &mut Vec<usize> = &mut primes[input.party][usize::from(over_rows)];
            let offset = section.len() as u64;
            section.extend(0..count);
            Place { party: input.party, over_rows, offset, primes: count }
        };
        Layout { degree, places: inputs.iter().zip(counts).map(place).collect(), primes }
    }

    /// How many plaintext primes an input is encrypted under.
    pub(crate) fn primes(&self, input: usize) -> usize {
        self.places[input].primes
    }

    pub(crate) fn records(&self, party: usize, rows: u64) -> u64 {
        let [singles, columns] = &self.primes[party];
        singles.len() as u64 + columns.len() as u64 * chunks(rows, self.degree)
    }

    /// The index of a ciphertext in its party's upload.
    pub(crate) fn record(&self, input: usize, prime: usize, chunk: u64) -> u64 {
        let place = &self.places[input];
        let [singles, columns] = &self.primes[place.party];
        let section =
            if place.over_rows { singles.len() as u64 + columns.len() as u64 * chunk } else { 0 };
        section + place.offset + prime as u64
    }

    /// The plaintext prime of a record in a party's upload.
    pub(crate) fn prime_of(&self, party: usize, record: u64) -> Option<usize> {
        let [singles, columns] = &self.primes[party];
        match (record as usize).checked_sub(singles.len()) {
            None => Some(singles[record as usize]),
            Some(index) => Some(columns[index.checked_rem(columns.len())?]),
        }
    }
}

/// The slots of one ciphertext of an input. A single value goes into every row.
pub(crate) fn interleave(
    lanes: &[Integers],
    over_rows: bool,
    modulus: u64,
    degree: usize,
) -> Vec<u64> {
    let mut slots = vec![0; degree];
    for (lane, values) in lanes.iter().enumerate() {
        let (residues, places) =
            (values.residues(modulus), slots[lane..].iter_mut().step_by(width(lanes.len())));
        let values = residues.iter().cycle().take(if over_rows { residues.len() } else { degree });
        places.zip(values).for_each(|(slot, value)| *slot = *value);
    }
    slots
}
