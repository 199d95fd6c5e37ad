//! Tests of the crate through its public interface, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

#[cfg(feature = "arrow")]
mod arrow;
mod dates;
mod digits;
mod encodings;
mod forms;
mod gzip;
mod keys;
mod layouts;
mod limits;
mod normal_keys;
mod numbers;
mod parquet_files;
mod parquet_types;
mod properties;
mod refusals;
mod repeats;
mod spellings;
mod storage;
mod support;
mod survey;
mod totals;
mod workbooks;
