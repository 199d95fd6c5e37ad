//! The calls of a party or a receiver on its own home. All but `fetch` give JSON.

use std::path::PathBuf;
use std::time::Duration;

use hushmath::work::{Participant, parse_fingerprint};
use hushmath_node::Error;
use pyo3::prelude::*;

use crate::call::Call;
use crate::result::Answer;
use crate::source::Given;

/// A home, a job file, and the fingerprint that the job must have.
#[derive(FromPyObject)]
pub(crate) struct JobAtHome(PathBuf, PathBuf, Option<String>);

impl JobAtHome {
    fn open(self, call: &Call<'_>) -> PyResult<Participant> {
        let JobAtHome(home, job, fingerprint) = self;
        let malformed = |remedy| Error::invalid("the fingerprint is malformed").with_remedy(remedy);
        call.step(async move |console| {
            let fingerprint = fingerprint.as_deref().map(parse_fingerprint).transpose();
            Participant::new(&console, &home, &job, fingerprint.map_err(malformed)?)
        })
    }

    fn call<T: Send + 'static>(
        self,
        py: Python<'_>,
        work: impl AsyncFnOnce(Participant) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let call = Call::new(py)?;
        let participant = self.open(&call)?;
        call.step(async |_| work(participant).await)
    }
}

#[pyfunction]
pub(crate) fn join(py: Python<'_>, at: JobAtHome) -> PyResult<String> {
    at.call(py, async |participant| Ok(participant.join().await?.json().to_string()))
}

#[pyfunction]
pub(crate) fn status(py: Python<'_>, at: JobAtHome) -> PyResult<String> {
    at.call(py, async |participant| Ok(participant.status().await?.json().to_string()))
}

#[pyfunction]
pub(crate) fn close(py: Python<'_>, at: JobAtHome) -> PyResult<String> {
    at.call(py, async |participant| Ok(participant.close().await?.json().to_string()))
}

#[pyfunction]
pub(crate) fn cancel(py: Python<'_>, at: JobAtHome) -> PyResult<String> {
    at.call(py, async |participant| Ok(participant.cancel().await?.json().to_string()))
}

#[pyfunction]
pub(crate) fn fetch(
    py: Python<'_>,
    at: JobAtHome,
    wait: bool,
    timeout: Option<f64>,
) -> PyResult<Answer> {
    at.call(py, async move |participant| {
        let timeout = timeout.map(Duration::try_from_secs_f64).transpose().map_err(|_| {
            Error::invalid("the timeout is no length of time")
                .with_remedy("give a number of seconds, such as 60")
        })?;
        participant.result(wait, timeout).await.map(Answer)
    })
}

#[pyfunction]
pub(crate) fn submit(
    py: Python<'_>,
    at: JobAtHome,
    table: Given<'_>,
    wait: bool,
    replace: bool,
) -> PyResult<String> {
    let call = Call::new(py)?;
    let participant = at.open(&call)?;
    let source = table.open(&call.raise(participant.name())?)?;
    call.step(async move |_| Ok(participant.submit(source, wait, replace).await?.to_string()))
}
