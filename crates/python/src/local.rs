//! The calls that need no deployment: `plan`, `check` and `run`.

use std::path::PathBuf;
use std::sync::Arc;

use hushmath::work::plan::Description;
use hushmath::work::{self, Checked};
use hushmath_node::{Error, Prepared, Trial};
use hushmath_table::Table;
use hushmath_text::first_few;
use pyo3::prelude::*;

use crate::call::Call;
use crate::result::{Answer, written};
use crate::source::Given;

const LISTED_PARTIES: usize = 12;

/// The plan as JSON, as text and as a page.
#[pyfunction]
pub(crate) fn plan(
    py: Python<'_>,
    job: PathBuf,
    protocol: Option<String>,
    home: Option<PathBuf>,
) -> PyResult<(String, String, String)> {
    let call = Call::new(py)?;
    let job = read_job(&call, job, protocol)?;
    call.step(async move |_| {
        let plan = Description::new(job, home.as_deref())?;
        let text = written(|out| plan.write_text(out)).map_err(Error::bug)?;
        let page = written(|out| plan.write_page(out)).map_err(Error::bug)?;
        Ok((plan.json().to_string(), text, page))
    })
}

/// What was found, as JSON, and the answer if there were tables enough.
#[pyfunction]
pub(crate) fn check(
    py: Python<'_>,
    job: PathBuf,
    tables: Vec<(String, Given<'_>)>,
    protocol: Option<String>,
) -> PyResult<(String, Option<Answer>)> {
    let call = Call::new(py)?;
    let job = read_job(&call, job, protocol)?;
    let tables = read_tables(&call, &job, by_party(&call, &job, tables)?)?;
    let Checked { findings, answer } =
        call.step(async move |console| work::check(&console, &job, tables))?;
    Ok((findings.to_string(), answer.map(Answer)))
}

#[pyfunction]
pub(crate) fn run(
    py: Python<'_>,
    job: PathBuf,
    tables: Vec<(String, Given<'_>)>,
    protocol: Option<String>,
) -> PyResult<Answer> {
    let call = Call::new(py)?;
    let job = read_job(&call, job, protocol)?;
    call.raise(job.trust())?;
    let tables = by_party(&call, &job, tables)?;
    let lacking = work::lacking(job.plan().job(), tables.iter().map(|(party, _)| *party));
    if !lacking.is_empty() {
        let names = first_few(lacking.into_iter().map(str::to_owned), LISTED_PARTIES);
        let refusal = work::too_few(job.plan().job(), "table");
        return call.raise(Err(refusal.with_remedy(format!("add one for: {names}"))));
    }
    let tables = read_tables(&call, &job, tables)?;
    call.step_with_clean_up(async move |console, stopped| {
        let outcome = work::run(&console, &job, &Trial::default(), || Ok(tables), stopped).await?;
        outcome.map(|(answer, _)| Answer(answer)).map_err(|_| Error::temporary("stopped"))
    })
}

fn read_job(call: &Call<'_>, path: PathBuf, protocol: Option<String>) -> PyResult<Arc<Prepared>> {
    call.step(async move |console| {
        let protocol = protocol.map(|name| name.parse()).transpose().map_err(Error::invalid)?;
        work::read_job(&console, &path, protocol)
    })
}

fn by_party<'py>(
    call: &Call<'_>,
    job: &Prepared,
    tables: Vec<(String, Given<'py>)>,
) -> PyResult<Vec<(usize, Given<'py>)>> {
    let with_index = |(name, table): (String, _)| {
        work::party_named(job.plan().job(), &name, "`tables`").map(|party| (party, table))
    };
    call.raise(tables.into_iter().map(with_index).collect())
}

/// Reads all files and frames at once, but any other stream to its end before the next is opened: a
/// database connection has one open result, and a second query would cut the first short.
fn read_tables(
    call: &Call<'_>,
    job: &Arc<Prepared>,
    tables: Vec<(usize, Given<'_>)>,
) -> PyResult<Vec<Option<Table>>> {
    let (at_rest, streams): (Vec<_>, _) = tables.iter().partition(|(_, table)| table.is_at_rest());
    let (parties, mut read) = (job.plan().job().parties(), Vec::new());
    for batch in streams.chunks(1).chain([at_rest.as_slice()]) {
        let open = |(party, table): &&(usize, Given<'_>)| {
            table.open(parties[*party].name()).map(|source| (*party, source))
        };
        let (sources, job) = (batch.iter().map(open).collect::<PyResult<_>>()?, Arc::clone(job));
        read.extend(
            call.step(async move |console| Ok(work::read_tables(&console, &job, sources)))?,
        );
    }
    call.raise(work::all_read(job.plan().job(), read))
}
