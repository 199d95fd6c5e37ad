//! What a player says first in an attempt, by which peers see whether they would play the same rounds.

use hushmath_member::hash::hash;

use super::Spdz;
use super::values::allowed;

/// The version of the players' rounds. Neither it nor the inputs' ranges are part of the plan's
/// digest, since an attempt stores nothing, and an open job can go on under the next version.
const ROUNDS_VERSION: u8 = 2;
const HASH_BYTES: usize = 32;

impl Spdz {
    /// The job and a nonce, followed by a hash of the version and of the ranges, which set how many
    /// bits each input is shared as.
    pub(super) fn greeting(&self, job_id: &[u8], plan_digest: &[u8]) -> Vec<u8> {
        let inputs = self.plan.circuit().inputs().iter();
        let ends = inputs.flat_map(|input| <[_; 2]>::from(allowed(input).into_inner()));
        let ends: Vec<_> = ends.map(|end| end.to_signed_bytes_le()).collect();
        let parts = [&[ROUNDS_VERSION][..]].into_iter().chain(ends.iter().map(Vec::as_slice));
        let rounds = hash("hushmath spdz rounds", parts);
        [job_id, plan_digest, &rand::random::<[u8; 32]>(), &rounds].concat()
    }
}

/// Whether a peer would play the rounds that this player does. If not, a check would fail later, and
/// call an honest player a cheat.
pub(super) fn has_same_rounds(ours: &[u8], theirs: &[u8]) -> bool {
    ours.len() == theirs.len() && ours.last_chunk::<HASH_BYTES>() == theirs.last_chunk()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hushmath_job::{Job, Plan};

    use super::*;

    fn greeting(most: u32) -> Vec<u8> {
        let party = format!("{{ max_rows = 9, columns.x = {{ min = 0, max = {most} }} }}");
        let text = format!(
            "name = 't'\nprotocol = 'spdz'\nreceivers = ['a']\nparties.a = {party}\n\
             parties.b = {party}\noutputs.y = 'sum(a.x) * sum(b.x)'"
        );
        let plan = Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap();
        Spdz::new(Arc::new(plan)).unwrap().greeting(&[1; 32], &[2; 32])
    }

    #[test]
    fn other_ranges_or_the_first_releases_greeting_mean_other_rounds() {
        let (ours, again) = (greeting(100), greeting(100));
        assert!(ours != again && has_same_rounds(&ours, &again));
        assert!(!has_same_rounds(&ours, &greeting(101)));
        assert!(!has_same_rounds(&ours, &ours[..ours.len() - HASH_BYTES]));
    }
}
