//! A table that Python gives: a path, or an object with Arrow's C stream interface.

use std::path::PathBuf;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::FromPyArrow;
use hushmath::work::ReadSettings;
use hushmath_node::Error;
use hushmath_table::Source;
use hushmath_text::clipped;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::error::exception;

const LONGEST_CAUSE: usize = 400;

/// The package's `Source`.
#[derive(FromPyObject)]
pub(crate) struct Given<'py> {
    table: Bound<'py, PyAny>,
    sheet: Option<String>,
    decimal_mark: Option<String>,
    encoding: Option<String>,
    keep_totals: bool,
}

impl Given<'_> {
    /// Whether it is a file or a frame, which cannot be a query on a connection that others use.
    pub(crate) fn is_at_rest(&self) -> bool {
        let class = self.table.get_type().fully_qualified_name();
        let class = class.map(|name| name.to_string()).unwrap_or_default();
        // The libraries have readers and lazy frames too, which can be such queries.
        let is_frame = matches!(
            (class.split('.').next(), class.rsplit('.').next()),
            (Some("pandas" | "polars"), Some("DataFrame"))
                | (Some("pyarrow"), Some("Table" | "RecordBatch"))
        );
        is_frame || self.path().is_some()
    }

    fn path(&self) -> Option<PathBuf> {
        self.table.extract().ok()
    }

    /// Opens the stream, if the table is one.
    pub(crate) fn open(&self, party: &str) -> PyResult<Source> {
        let source = match self.path() {
            Some(path) => Source::new(path),
            None => self.stream(format!("the table of `{party}`"))?,
        };
        let settings = ReadSettings {
            sheet: self.sheet.as_deref(),
            encoding: self.encoding.as_deref(),
            decimal_mark: self.decimal_mark.as_deref(),
            keep_totals: self.keep_totals,
        };
        settings.apply(source).map_err(|error| exception(self.table.py(), &error))
    }

    fn stream(&self, name: String) -> PyResult<Source> {
        let py = self.table.py();
        if !self.table.hasattr("__arrow_c_stream__")? {
            return Err(self.refusal(
                format!("{name} is of the type `{}`", self.table.get_type().name()?),
                "give a path, a pandas or Polars DataFrame (`collect()` a lazy one), a DuckDB relation or a PyArrow table",
            ));
        }
        match RecordBatchStreamReader::from_pyarrow_bound(&self.table) {
            Ok(batches) => Ok(Source::from_arrow(name, Box::new(batches))),
            // Ctrl-C is not the table's fault.
            Err(failure) if !failure.is_instance_of::<PyException>(py) => Err(failure),
            Err(failure) => {
                let cause = clipped(&failure.to_string(), LONGEST_CAUSE);
                let refusal = self.refusal(
                    format!("{name} cannot be converted to Arrow ({cause})"),
                    "pandas needs PyArrow for that, and distinct columns that each hold one type",
                );
                refusal.set_cause(py, Some(failure));
                Err(refusal)
            }
        }
    }

    fn refusal(&self, cause: String, remedy: &str) -> PyErr {
        exception(self.table.py(), &Error::invalid(cause).with_remedy(remedy))
    }
}
