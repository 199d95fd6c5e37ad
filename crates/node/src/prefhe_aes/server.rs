//! The server, the paper's S1: it deciphers under encryption, computes and re-encrypts.

use std::ops::ControlFlow;
use std::sync::Arc;

use hushmath_store::Writer;
use hushmath_tfhe::prefhe::{Ciphertext, EvaluationKey, ReencryptionKey, Upload};

use super::{PrefheAes, program};
use crate::daemon::Session;
use crate::front::{Central, Uploads, run_central};
use crate::scheme::{Front, Running};
use crate::{Error, Result, dealt};

/// One object: each value of the outputs, under the common key.
const RESULT: &str = "result";
const COMMON: &str = "common";

impl Front for PrefheAes {
    fn open(&self, session: &Session) -> Result<()> {
        dealt::stored_keys(session).map(drop)
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        dealt::common_key(session)
    }

    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        dealt::accept_key(session, receiver, key)
    }

    fn check_record(&self, _: &Session, upload: (usize, u64), _: u64, record: &[u8]) -> Result<()> {
        let layout = program::layout(self.plan.circuit(), upload.0, upload.1)?;
        Upload::from_bytes(&layout, upload.0, record).map(drop).map_err(Error::invalid)
    }

    fn run(&self, session: Arc<Session>) -> Running {
        run_central::<Self>(session)
    }

    fn close(&self, session: &Session) -> Result<()> {
        session.delete_objects(&[RESULT])?;
        dealt::close(session)
    }
}

impl Central for PrefheAes {
    fn evaluate(&self, session: &Session, row_counts: &[u64], uploads: &Uploads<'_>) -> Result<()> {
        let write = |stored: &mut Writer| {
            let program = program::record(self.plan.circuit(), row_counts)?;
            let read = |party| Ok(Upload::from_bytes(&program, party, &uploads.read(party, 0)?)?);
            let uploads: Vec<_> = (0..row_counts.len()).map(read).collect::<Result<_>>()?;
            let key = EvaluationKey::from_bytes(&dealt::stored_keys(session)?.read(1)?)
                .map_err(|error| Error::malformed("the dealer", error))?;
            let progress = |done, total| match session.computed(done, total) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            let results = program.evaluate(&key, &uploads, &progress)?;
            results.iter().try_for_each(|result| Ok(stored.append(&result.to_bytes())?))
        };
        session.object_made_once(RESULT, COMMON, write).map(drop)
    }

    fn release(
        &self,
        session: &Session,
        receiver: &str,
        _: &[u64],
        _: &Uploads<'_>,
        reply: &mut Writer,
    ) -> Result<()> {
        let key = ReencryptionKey::from_bytes(&dealt::receivers_keys(session, receiver)?.read(1)?)?;
        let stored = session.object(RESULT, COMMON)?;
        let read = |index| Ok(Ciphertext::from_bytes(&stored.read(index)?)?);
        let results: Vec<_> = (0..stored.len()).map(read).collect::<Result<_>>()?;
        let results = key.reencrypt(&results, &mut rand::rng());
        results.iter().try_for_each(|result| Ok(reply.append(&result.to_bytes())?))
    }
}
