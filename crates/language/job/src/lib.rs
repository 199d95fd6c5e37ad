//! Hushmath's job files: their language, their planner and their evaluation in the clear.
//!
//! A [`Plan`] splits every output of a [`Job`] into three steps. Each party runs a *local* step on
//! its own table; daemons run a *joint* step, which is an integer circuit; and a receiver
//! *finishes* divisions and roots. This crate knows no cryptography.
//!
//! ```
//! use hushmath_job::{Job, Plan, Value};
//! use hushmath_table::{Source, Table};
//!
//! let job = Job::parse("pay.toml", r#"
//!     name = "pay"
//!     protocol = "prefhe"
//!     receivers = ["north"]
//!     parties.north = { max_rows = 100, columns.pay = { min = 0, max = 9000 } }
//!     parties.south = { max_rows = 100, columns.pay = { min = 0, max = 9000 } }
//!     outputs.average = "mean(all.pay)"
//! "#)?;
//! let plan = Plan::new(job)?;
//! let north = Table::read(&Source::from_bytes("north.csv", b"pay\n3100\n2900\n".to_vec()), &plan.schema(0))?;
//! let south = Table::read(&Source::from_bytes("south.csv", b"pay\n4000\n2002\n".to_vec()), &plan.schema(1))?;
//! assert_eq!(plan.run_clear(&[north, south])?[0].1, Value::Number("3000.5".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Inside, `file` and `syntax` parse the job. `compile` turns its expressions into a `graph` of
//! secret integers and the steps of `finish`. `circuit` lowers the graph's joint part to gates, and
//! `plan` ties these together. `pairing` and `join` say whose rows are matched, and how.
//!
//! What is hidden from these pages serves Hushmath's own crates, and may change in any release.

#[doc(hidden)]
pub mod circuit;
mod clear;
mod compile;
mod decimal;
mod distribution;
mod draft;
mod error;
mod file;
mod finish;
mod formula;
mod graph;
mod integers;
mod join;
mod layout;
mod legible;
mod limits;
mod pairing;
mod plan;
mod protocol;
mod shape;
mod syntax;
mod value;

pub use compile::Coverage;

#[doc(hidden)]
pub use distribution::margin;
#[doc(hidden)]
pub use draft::draft;
pub use error::Error;
#[doc(hidden)]
pub use file::{Group, canonical::NO_DEALER};
pub use file::{Job, Party};
#[doc(hidden)]
pub use integers::Integers;
pub use join::Join;
#[doc(hidden)]
pub use layout::{Entry, Layout};
#[doc(hidden)]
pub use legible::{legible, legible_name, legible_quoted};
#[doc(hidden)]
pub use limits::MAX_CANONICAL_BYTES;
pub use limits::MAX_FILE_BYTES;
#[doc(hidden)]
pub use plan::Detour;
pub use plan::{Disclosure, Exposure, Let, Plan, RunError, Unpaired};
pub use protocol::Protocol;
pub use value::{Outputs, Value};
