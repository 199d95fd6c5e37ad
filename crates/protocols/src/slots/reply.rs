//! A reply at its receiver: from decrypted slots to outputs.

use hushmath_bfv::Shown;
use hushmath_client::in_range;
use hushmath_job::circuit::Output;
use hushmath_job::{Integers, Outputs};
use hushmath_member::{Error, Result};

use super::{ReplyLayout, width};
use crate::classify::Classify;

/// One output ciphertext of a reply, once its receiver has decrypted it.
pub(crate) struct Decrypted {
    pub output: usize,
    pub prime: usize,
    /// Whether each lane's value is the sum of that lane's slots.
    pub unsummed: bool,
    pub slots: Vec<u64>,
}

impl ReplyLayout<'_> {
    /// Turns a reply into the job's outputs. `next` decrypts the reply's next ciphertext.
    pub(crate) fn open(
        self,
        sender: &str,
        mut next: impl FnMut() -> Result<Decrypted>,
    ) -> Result<Outputs> {
        let has_verdict = self.verdict().is_some();
        if has_verdict && next()?.slots.iter().any(|&slot| slot != 0) {
            return Err(Error::ended(self.plan.keys_differ()));
        }
        let mut collector = Collector::new(self);
        for _ in u64::from(has_verdict)..self.count() {
            collector.push(next()?).ok_or_else(|| {
                Error::malformed(sender, "a ciphertext that the plan has no place for")
            })?;
        }
        Ok(self.plan.finish_from(&self.sizing.circuit, &collector.finish()?, self.row_counts))
    }
}

/// Puts the outputs together from decrypted slots.
struct Collector<'a> {
    layout: ReplyLayout<'a>,
    /// What has come so far, for each output and each of its primes.
    gathered: Vec<Vec<Residues>>,
}

/// The values of one output modulo one prime.
#[derive(Default)]
struct Residues {
    /// How many ciphertexts they have come from.
    chunks: u64,
    /// They are in order of rows, and of lanes within a row.
    residues: Vec<u64>,
}

impl<'a> Collector<'a> {
    fn new(layout: ReplyLayout<'a>) -> Self {
        let values = layout.sizing.circuit.values();
        let mut gathered: Vec<Vec<Residues>> = values.iter().map(|_| Vec::new()).collect();
        for &output in layout.sizing.outputs.iter().flatten() {
            // Guards have no entry, since a receiver gets only the verdict on them.
            if let Some(primes) = gathered.get_mut(output) {
                primes.push(Residues::default());
            }
        }
        Collector { layout, gathered }
    }

    /// Takes the next ciphertext of an output. Gives `None` if the plan has no place for it.
    fn push(&mut self, decrypted: Decrypted) -> Option<()> {
        let Decrypted { output, prime, unsummed, slots } = decrypted;
        let so_far = self.gathered.get_mut(output)?.get_mut(prime)?;
        if so_far.chunks == self.layout.chunks(output) {
            return None;
        }
        let modulus = u128::from(self.layout.sizing.parameters.plaintext_moduli()[prime]);
        match (self.layout.planned(output, so_far.chunks).shown, unsummed) {
            (Shown::Sums { lanes }, true) => so_far.residues.extend((0..lanes).map(|lane| {
                let terms = slots[lane..].iter().step_by(width(lanes));
                (terms.map(|&slot| u128::from(slot)).sum::<u128>() % modulus) as u64
            })),
            (Shown::Rows { lanes, rows }, false) => so_far
                .residues
                .extend(slots.chunks(width(lanes)).take(rows).flat_map(|row| &row[..lanes])),
            _ => return None,
        }
        so_far.chunks += 1;
        Some(())
    }

    /// The lanes of each output, once all their ciphertexts have been pushed.
    fn finish(self) -> Result<Vec<Vec<Integers>>> {
        let sizing = self.layout.sizing;
        let combine = |(gathered, output): (Vec<Residues>, &Output)| {
            let mut lanes = vec![Integers::default(); output.shape.lanes];
            for index in 0..gathered[0].residues.len() {
                let residues: Vec<u64> =
                    gathered.iter().map(|so_far| so_far.residues[index]).collect();
                let value = in_range(sizing.parameters.combine(&residues).classify()?, output)?;
                lanes[index % output.shape.lanes].push(value);
            }
            Ok(lanes)
        };
        self.gathered.into_iter().zip(sizing.circuit.outputs()).map(combine).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hushmath_client::Client;
    use hushmath_member::ErrorKind;
    use hushmath_table::Columns;

    use crate::testing::{Trial, job};

    /// The reply is several times what the link would carry to a receiver that had stopped reading.
    #[tokio::test(flavor = "multi_thread")]
    async fn a_receiver_takes_its_whole_reply_even_if_the_verdict_is_that_the_keys_differ() {
        const ROWS: u64 = 50_000;
        let trial = Trial::new(job(
            "prefhe",
            ROWS as usize,
            ", key = ['id']",
            "outputs.y = 'a.x^250 + b.x'",
        ));
        let _daemons = trial.daemons().await;
        let client =
            async |name| Client::new(trial.home(name), Arc::new(trial.job.clone())).await.unwrap();
        for (name, first) in [("a", 0), ("b", 1)] {
            let columns =
                Columns::new().with("id", first..first + ROWS).with("x", vec![1; ROWS as usize]);
            client(name).await.submit_columns(columns).await.unwrap();
        }
        let receiver = client("r").await;
        assert_eq!(receiver.result().await.unwrap_err().kind(), ErrorKind::Ended);
        let planned = trial.job.instance().unwrap().cost().reply_bytes;
        assert!(planned > 8 << 20 && receiver.traffic().received() >= planned);
    }
}
