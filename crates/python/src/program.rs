//! The command line and the daemons, run in Python's process.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Runs the daemon of a role, or else the command line, and ends the process.
#[pyfunction]
pub(crate) fn main(py: Python<'_>, role: Option<&str>, words: Vec<OsString>) -> PyResult<()> {
    let role = role.map(str::parse).transpose();
    match role.map_err(|error| PyValueError::new_err(format!("{error}")))? {
        Some(role) => py.detach(|| hushmath::daemon_main(role, words)),
        None => py.detach(|| hushmath::main(words)),
    }
}

/// Says how `run` starts the command line, for its daemons.
#[pyfunction]
pub(crate) fn start_again_with(program: PathBuf, arguments: Vec<OsString>) {
    hushmath::work::start_again_with(program, arguments);
}
