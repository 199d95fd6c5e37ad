//! `hushmath._native`, the compiled part of the Python package in `python/hushmath`.
//!
//! It converts arguments, and runs the same work as the command line does. What it returns is JSON
//! or other text, which the package turns into Python's types.

mod call;
mod client;
mod error;
mod local;
mod program;
mod result;
mod source;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::client::{cancel, close, fetch, join, status, submit};
    #[pymodule_export]
    use crate::local::{check, plan, run};
    #[pymodule_export]
    use crate::program::{main, start_again_with};
    #[pymodule_export]
    use crate::result::Answer;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
