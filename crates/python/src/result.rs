//! A result, which is written in a format only when Python asks for that.

use std::io::{self, Write};

use hushmath::work;
use pyo3::prelude::*;

#[pyclass(frozen, module = "hushmath._native")]
pub(crate) struct Answer(pub(crate) work::Answer);

#[pymethods]
impl Answer {
    fn table(&self, py: Python<'_>) -> io::Result<String> {
        py.detach(|| written(|out| self.0.report().write_table(out)))
    }

    fn csv(&self, py: Python<'_>) -> io::Result<String> {
        py.detach(|| written(|out| self.0.report().write_csv(out)))
    }

    fn json(&self, py: Python<'_>) -> io::Result<String> {
        py.detach(|| written(|out| self.0.report().write_json(out)))
    }

    fn html(&self, py: Python<'_>) -> io::Result<String> {
        py.detach(|| written(|out| self.0.write_page(out)))
    }

    fn frame(&self, py: Python<'_>, output: &str) -> io::Result<String> {
        py.detach(|| written(|out| self.0.report().write_frame(output, out)))
    }
}

pub(crate) fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}
