//! A party's input, as ciphertexts.

use hushmath_client::Contribution;
use hushmath_job::Integers;
use hushmath_member::Result;
use hushmath_member::transfer::Sink;
use rayon::prelude::*;

use super::{Sizing, residues};

impl Sizing {
    /// Encrypts a party's input on all cores. `encrypt` makes each record from its prime and its
    /// slots.
    pub(crate) fn encrypt(
        &self,
        contribution: &Contribution,
        encrypt: impl Fn(usize, &[u64]) -> Result<Vec<u8>> + Sync,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let Sizing { circuit, layout, .. } = self.for_upload(contribution.party_rows().rows);
        let moduli = self.parameters.plaintext_moduli();
        let mut flush = |queue: &mut Vec<(usize, Vec<Integers>)>| {
            let each_prime: Vec<_> = queue
                .iter()
                .flat_map(|entry| (0..layout.primes(entry.0)).map(move |prime| (entry, prime)))
                .collect();
            let records = each_prime.into_par_iter().map(|((input, lanes), prime)| {
                let values = residues(lanes, self.parameters.plaintext_prime(prime));
                encrypt(prime, &layout.slots(*input, values))
            });
            let records: Vec<_> = records.collect::<Result<_>>()?;
            queue.clear();
            records.into_iter().try_for_each(&mut *sink)
        };
        let mut queue = Vec::new();
        let batch = (4 * rayon::current_num_threads()).div_ceil(moduli.len());
        contribution.each_input_of(circuit, self.parameters.degree(), |input, lanes| {
            queue.push((input, lanes));
            if queue.len() < batch { Ok(()) } else { flush(&mut queue) }
        })?;
        flush(&mut queue)
    }
}
