//! What it costs to make a [`Demand`] and use it up.

use crate::lowgear::{LISTS_PER_RUN, MASK_RUNS_AT_ONCE};
use crate::parameters::{PROOF_BATCH, SOUNDNESS_BITS};
use crate::range::CHECKED_AT_ONCE;
use crate::stock::{Mask, Runs, Triple};
use crate::witness::Witness;
use crate::{Demand, Field, Parameters, Share};

/// The [`Runs`] that meet a demand, added up in numbers that products cannot overflow.
struct Totals {
    triples: u128,
    /// Those of all owners' masks together, and of the owner who has most.
    masks: u128,
    most_masks: u128,
    /// How many batches make the triples, without a dealer.
    batches: u128,
}

impl Parameters {
    /// About how many bytes the busiest player sends, to all its peers together, to start,
    /// preprocess `demand` in one call and use it up.
    pub fn bytes_sent(&self, demand: &Demand) -> u64 {
        let (players, degree) = (self.players() as u128, self.degree() as u128);
        let (poly, element) = (self.poly_bytes() as u128, Field::BYTES as u128);
        let response = Witness::packed_bytes(self.degree()) as u128;
        let (key_rows, rows) = (SOUNDNESS_BITS as u128, self.proof_rows() as u128);
        let runs = self.totals(demand);

        let masks = demand.masks.values().copied().max().map_or(0, u128::from);
        let sacrificed = runs.triples * self.triples_per_run() as u128;
        let opened =
            2 * (sacrificed + u128::from(demand.triples) + u128::from(demand.bits)) + masks;
        let preprocessing = if self.has_dealer() {
            let ciphertexts = 1 + 3 * runs.triples + runs.most_masks;
            let proofs = (3 * runs.triples + runs.masks).div_ceil(PROOF_BATCH as u128);
            let decryptions =
                (4 * runs.triples + runs.masks) * poly + runs.triples * degree * element;
            let pooled = (key_rows + proofs * rows) * 2 * (poly + response) + decryptions;
            ciphertexts * 2 * poly + pooled / players
        } else {
            // A run has one proven ciphertext, two replies for products, and those for MACs.
            let per_run = 3 + LISTS_PER_RUN as u128;
            let ciphertexts = 2 + runs.batches + per_run * runs.triples + runs.most_masks;
            ciphertexts * 2 * poly + (key_rows + (1 + 2 * runs.batches) * rows) * response
        };
        saturate((players - 1) * (preprocessing + opened * element))
    }

    /// About how many bytes a player holds at most, if it preprocesses `demand` in one call.
    /// Messages that wait in its channel are counted, and the caller's shares are not.
    pub fn memory(&self, demand: &Demand) -> u64 {
        let (players, runs) = (self.players() as u128, self.totals(demand));
        // The first term covers tables and one proof's temporaries. The second covers what is in
        // flight to and from each peer, and without a dealer also that peer's keys and ciphertexts.
        let ciphertexts = match self.has_dealer() {
            true => 48 + 4 * players,
            false => 24 + (9 + 2 * runs.triples.min(self.runs_per_key().into())) * players,
        };
        let triples = runs.triples * (self.triples_per_run() * size_of::<Triple>()) as u128;
        let masks = runs.masks * (self.masks_per_run() * size_of::<Mask>()) as u128;
        let checked = demand.masks.values().map(|&masks| masks.min(CHECKED_AT_ONCE as u64));
        let shares = u128::from(demand.bits) + 2 * u128::from(checked.sum::<u64>());
        let working = ciphertexts * self.ciphertext_bytes() as u128;
        saturate(working + triples + masks + shares * size_of::<Share>() as u128)
    }

    /// About how many rounds it takes to start, and to preprocess `demand` in one call.
    pub fn preprocessing_rounds(&self, demand: &Demand) -> u64 {
        let runs = self.totals(demand);
        saturate(match self.has_dealer() {
            true => 55 + 6 * (3 * runs.triples + runs.masks),
            false => {
                let checks = runs.most_masks.div_ceil(MASK_RUNS_AT_ONCE.into());
                let masks = runs.most_masks + checks * (4 + demand.masks.len() as u128);
                58 + 28 * runs.batches + 12 * runs.triples + masks
            }
        })
    }

    /// The runs that meet `demand` from an empty stock.
    #[doc(hidden)]
    pub fn runs(&self, demand: &Demand) -> Runs {
        let triples = demand.triples.saturating_add(demand.bits);
        let masks = (0..self.players()).map(|owner| demand.masks.get(&owner).copied().unwrap_or(0));
        Runs {
            triples: triples.div_ceil(self.triples_per_run() as u64),
            masks: masks.map(|count| count.div_ceil(self.masks_per_run() as u64)).collect(),
        }
    }

    fn totals(&self, demand: &Demand) -> Totals {
        let runs = self.runs(demand);
        let (triples, masks) = (u128::from(runs.triples), runs.masks.into_iter().map(u128::from));
        Totals {
            triples,
            masks: masks.clone().sum(),
            most_masks: masks.max().unwrap_or(0),
            batches: triples.div_ceil(self.runs_per_key().into()),
        }
    }
}

fn saturate(value: u128) -> u64 {
    value.try_into().unwrap_or(u64::MAX)
}
