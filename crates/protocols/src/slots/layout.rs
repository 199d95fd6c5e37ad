//! Where each ciphertext is in a party's upload, and each value in a ciphertext.
//!
//! First come the inputs that are single values, and then, for each *chunk* of as many rows as the
//! ring's degree, the inputs over rows. An input has one ciphertext for each plaintext prime that
//! an output needs it under.

use hushmath_job::circuit::{Circuit, Input, Shape};
use hushmath_job::{Integers, Plan};
use hushmath_member::instance::PartyRows;
use hushmath_member::{Error, Result};
use hushmath_ring::{Modulus, Reducer};
use zeroize::Zeroizing;

use super::{chunks, rows_in, width};

/// The order of the ciphertexts in every party's upload.
pub(crate) struct Layout {
    degree: usize,
    /// Where each input of the circuit is.
    places: Vec<Place>,
    /// The order of the ciphertexts in each party's upload.
    sections: Vec<Sections>,
}

/// What one ciphertext of an upload holds.
#[derive(Clone, Copy)]
pub(crate) struct RecordContents {
    pub input: usize,
    pub prime: usize,
    /// How many values it has, which is its rows times its lanes.
    pub values: usize,
}

/// Names one ciphertext of an input.
#[derive(Clone, Copy)]
pub(crate) struct InputChunk {
    pub input: usize,
    pub prime: usize,
    /// The ciphertext's index among those of this input and prime.
    pub chunk: u64,
}

/// The order of the ciphertexts in one party's upload.
#[derive(Clone, Default)]
struct Sections {
    /// The ciphertexts of single values, which come once.
    singles: Vec<Entry>,
    /// The ciphertexts of inputs over rows, which come again for each chunk of rows.
    columns: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    input: usize,
    prime: usize,
}

/// Where an input's ciphertexts are.
struct Place {
    party: usize,
    shape: Shape,
    /// The index of its first ciphertext within its section.
    offset: u64,
    primes: usize,
}

impl Layout {
    /// Lays out the circuit's inputs, each under its count of `primes`, with `degree` rows to a
    /// record.
    pub(crate) fn new(plan: &Plan, circuit: &Circuit, primes: Vec<usize>, degree: usize) -> Self {
        let inputs = circuit.inputs();
        let mut sections = vec![Sections::default(); plan.job().parties().len()];
        let place = |(index, (input, primes)): (usize, (&Input, usize))| {
            let Sections { singles, columns } = &mut sections[input.party];
            let section = if input.shape.rows.is_some() { columns } else { singles };
            let offset = section.len() as u64;
            section.extend((0..primes).map(|prime| Entry { input: index, prime }));
            Place { party: input.party, shape: input.shape, offset, primes }
        };
        Layout {
            degree,
            places: inputs.iter().zip(primes).enumerate().map(place).collect(),
            sections,
        }
    }

    /// How many plaintext primes an input is encrypted under.
    pub(crate) fn primes(&self, input: usize) -> usize {
        self.places[input].primes
    }

    /// How many plaintext primes a party has any input under.
    pub(crate) fn primes_of(&self, party: usize) -> usize {
        let Sections { singles, columns } = &self.sections[party];
        singles.iter().chain(columns).map(|entry| entry.prime + 1).max().unwrap_or(0)
    }

    /// How many ciphertexts all parties upload together.
    pub(crate) fn all_records(&self, row_counts: &[u64]) -> u64 {
        row_counts
            .iter()
            .enumerate()
            .map(|(party, &rows)| self.records(PartyRows { party, rows }))
            .sum()
    }

    /// How many ciphertexts an upload has.
    pub(crate) fn records(&self, PartyRows { party, rows }: PartyRows) -> u64 {
        let Sections { singles, columns } = &self.sections[party];
        singles.len() as u64 + columns.len() as u64 * chunks(rows, self.degree)
    }

    /// Each kind of ciphertext in an upload, with how many are of that kind. The time that this
    /// takes does not grow with the row count.
    pub(crate) fn record_kinds(
        &self,
        PartyRows { party, rows }: PartyRows,
    ) -> impl Iterator<Item = (RecordContents, u64)> {
        let Sections { singles, columns } = &self.sections[party];
        let full = chunks(rows, self.degree) - 1;
        let last = rows_in(rows, full, self.degree);
        let groups = [(singles, 1, 1), (columns, self.degree, full), (columns, last, 1)];
        groups.into_iter().flat_map(move |(section, rows, count)| {
            section.iter().map(move |&Entry { input, prime }| {
                (
                    RecordContents { input, prime, values: rows * self.places[input].shape.lanes },
                    count,
                )
            })
        })
    }

    /// The index of a ciphertext in its party's upload.
    pub(crate) fn index_of(&self, InputChunk { input, prime, chunk }: InputChunk) -> u64 {
        let place = &self.places[input];
        let Sections { singles, columns } = &self.sections[place.party];
        let section =
            place.shape.rows.map_or(0, |_| singles.len() as u64 + columns.len() as u64 * chunk);
        section + place.offset + prime as u64
    }

    /// Tells what the ciphertext at an index of an upload holds.
    pub(crate) fn describe(
        &self,
        PartyRows { party, rows }: PartyRows,
        index: u64,
    ) -> Result<RecordContents> {
        let Sections { singles, columns } = &self.sections[party];
        let (Entry { input, prime }, rows) = match (index as usize).checked_sub(singles.len()) {
            None => (singles[index as usize], 1),
            Some(_) if index >= self.records(PartyRows { party, rows }) => {
                return Err(Error::invalid("more records than the plan has"));
            }
            Some(index) => (
                columns[index % columns.len()],
                rows_in(rows, (index / columns.len()) as u64, self.degree),
            ),
        };
        Ok(RecordContents { input, prime, values: rows * self.places[input].shape.lanes })
    }

    /// The slots of one ciphertext of an input, from its [`residues`]. A single value goes into
    /// every row. Zeros at the end may be left out.
    pub(crate) fn slots(&self, input: usize, values: Zeroizing<Vec<u64>>) -> Zeroizing<Vec<u64>> {
        let Shape { lanes, rows, .. } = self.places[input].shape;
        if lanes == 1 && rows.is_some() {
            return values;
        }
        let mut slots = Zeroizing::new(vec![0; self.degree]);
        let count = rows.map_or(self.degree, |_| values.len() / lanes);
        let rows = slots.chunks_mut(width(lanes)).zip(values.chunks(lanes).cycle().take(count));
        rows.for_each(|(slots, values)| {
            slots.iter_mut().zip(values).for_each(|(slot, value)| *slot = *value)
        });
        slots
    }
}

/// Reduces an input's values, row by row and lane by lane within a row.
pub(crate) fn residues(lanes: &[Integers], modulus: Modulus) -> Zeroizing<Vec<u64>> {
    let reducer = Reducer::new(modulus);
    let reduce = |lane: &Integers| lane.residues(modulus.value(), |value| reducer.signed(value));
    let mut lanes: Vec<_> = lanes.iter().map(reduce).map(Zeroizing::new).collect();
    match lanes.len() {
        1 => lanes.remove(0),
        count => Zeroizing::new(
            (0..count * lanes[0].len()).map(|index| lanes[index % count][index / count]).collect(),
        ),
    }
}
