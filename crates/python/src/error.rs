//! Hushmath's errors as Python's exceptions.

use hushmath::work::error_json;
use hushmath_node::Error;
use hushmath_text::Setting;
use pyo3::prelude::*;

/// The exception of the class that the error's kind has.
pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let made = py
        .import("hushmath._errors")
        .and_then(|errors| errors.call_method1("from_json", (error_json(error).to_string(),)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// How Python spells a setting. The others belong to commands, and keep their flags.
pub(crate) fn spelling(setting: Setting) -> &'static str {
    match setting {
        Setting::Home => "home",
        Setting::Wait => "wait=True",
        Setting::Replace => "replace=True",
        Setting::Sheet => "Source.sheet",
        Setting::DecimalMark => "Source.decimal_mark",
        Setting::Encoding => "Source.encoding",
        Setting::KeepTotals => "Source.keep_totals",
        other => hushmath::flag(other),
    }
}
