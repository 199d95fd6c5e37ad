//! Each daemon's side of the detour: its keys, what it stores, and what it makes of a failure.

use hushmath_bfv::Ciphertext;
use hushmath_daemon::Session;
use hushmath_member::threads::wait;
use hushmath_member::{Error, Result};
use hushmath_proto::OutputCiphertext;
use hushmath_store::Writer;
use hushmath_twoparty::Error::{self as Protocol, CheckFailed, Malformed};
use hushmath_twoparty::Key;
use prost::Message;
use tokio::sync::Semaphore;

use super::Detour;
use super::backend::{Attempt, Failure, ReadCut, ResultSink};
use crate::classify::operation_failed;
use crate::key_holder::{self, DETOURS_AT_ONCE, Link};
use crate::slots::StoredResult;

/// The kind of the objects that hold, for each plaintext prime, the [`OutputCiphertext`]s of the cut.
pub(in crate::prefhe) const CUT: &str = "cut";

/// A detour waits for the dealer, so it takes none of the permits that other jobs compute under.
static DETOURS: Semaphore = Semaphore::const_new(DETOURS_AT_ONCE);

impl Detour {
    /// Walks the back at the server, once the cut is stored, and writes the result's ciphertexts under
    /// all primes. `progress` is told the bytes of each message.
    pub(in crate::prefhe) fn run_at_server(
        &self,
        session: &Session,
        key: Key<'_>,
        row_counts: &[u64],
        progress: &dyn Fn(u64) -> Result<()>,
        result: &mut Writer,
    ) -> Result<()> {
        let primes = 0..self.long.outputs.len();
        let open = |prime: usize| StoredResult::new(session.object(CUT, &prime.to_string())?);
        let cut: Vec<StoredResult> = primes.clone().map(open).collect::<Result<_>>()?;
        let mut store = |output, prime, ciphertext| {
            let output = self.result_key(output, prime) as u32;
            Ok(result.append(
                &OutputCiphertext { output, unsummed: false, ciphertext }.encode_to_vec(),
            )?)
        };
        for prime in primes {
            for (in_cut, guard) in self.circuits.reply.guards().enumerate() {
                store(guard, prime, cut[prime].read(in_cut, 0)?)?;
            }
        }

        let _turn = wait(session.unless_abandoned(async { Ok(DETOURS.acquire().await) }))?;
        session.info("comparing with the dealer");
        let read = |output, prime: usize, chunk| cut[prime].read(output, chunk);
        let mut sink = |output, ciphertext: &Ciphertext| {
            store(output, ciphertext.modulus_index(), ciphertext.to_bytes().into())
        };
        key_holder::compare(session, row_counts, progress, |link| {
            self.attempt(session, row_counts, key, &read, &mut sink, link)
        })
    }

    /// Walks the back at the dealer.
    pub(in crate::prefhe) fn run_at_dealer(
        &self,
        session: &Session,
        key: Key<'_>,
        row_counts: &[u64],
        link: &mut Link<'_>,
    ) -> Result<()> {
        if !self.plan.allows_row_counts(row_counts) {
            return Err(Error::malformed("the server", "row counts that the job does not allow"));
        }
        let read = |_, _, _| Err(Error::bug("the dealer has no ciphertexts"));
        self.attempt(session, row_counts, key, &read, &mut |_, _| Ok(()), link)
    }

    /// The number under which the stored result has an output of the reply under one prime.
    pub(in crate::prefhe) fn result_key(&self, output: usize, prime: usize) -> usize {
        output * self.long.outputs.len() + prime
    }

    fn attempt(
        &self,
        session: &Session,
        row_counts: &[u64],
        key: Key<'_>,
        read: &ReadCut<'_>,
        sink: &mut ResultSink<'_>,
        link: &mut Link<'_>,
    ) -> Result<()> {
        let attempt = Attempt {
            job: &session.roster.id,
            row_counts,
            key,
            read,
            scratch: &session.home.store.temp_dir(),
            block_rows: self.block_rows(),
        };
        self.walk_back(attempt, &mut *link, sink).map_err(|failure| match failure {
            Failure::Local(error) => error,
            Failure::Protocol(Protocol::Link(_)) => {
                link.failure.take().unwrap_or_else(|| Error::temporary("the link was closed"))
            }
            // Whether a check passes tells a cheat a little about this side's secrets, so it gets
            // no second try.
            Failure::Protocol(error @ (CheckFailed | Malformed(_))) => {
                session.abort(format!("{} did not follow the protocol: {error}", link.peer))
            }
            Failure::Protocol(error) => operation_failed(error),
        })
    }
}
