//! Turns the files that users' spreadsheets, databases and data frames save into exact, checked columns.
//!
//! [`Table::read`] checks a whole file against a [`Schema`] before it hands over any value, in
//! memory that does not grow with the file. A file that can be read in two ways is refused.
//! [`Columns`] takes values from memory by the same rules, which the manual's page on input files
//! gives.
//!
//! ```
//! use hushmath_table::{Column, Kind, Schema, Source, Table};
//!
//! let salary = Column::new("salary", Kind::number(0, 50_000_000, 2, false));
//! let schema = Schema::new(vec![salary], 1, 100);
//!
//! let source = Source::from_bytes("pay.csv", "Name;Salary\r\nAda;1.250,5\r\nBo;980\r\n");
//! assert_eq!(Table::read(&source, &schema)?.rows(), 2);
//! # Ok::<(), hushmath_table::Error>(())
//! ```
//!
//! What is hidden from these pages serves Hushmath's own crates, and may change in any release.

mod archive;
mod arrangement;
mod builder;
mod cells;
mod columns;
mod date;
mod day;
mod delimited;
mod digits;
mod document;
mod error;
mod gzip;
mod header;
mod key;
mod layout;
mod marks;
mod merges;
mod money;
mod number;
mod positional;
mod read;
mod records;
mod row;
mod scaled;
mod schema;
mod sort;
mod source;
mod spool;
mod stop;
mod survey;
mod table;
mod text;
mod totals;
mod typed;
mod vocabulary;
mod workbook;

#[doc(hidden)]
pub use arrangement::Arrangement;
pub use columns::Columns;
#[doc(hidden)]
pub use date::{day_text, parse_day};
pub use error::{Error, Fault};
pub use number::DecimalMark;
#[doc(hidden)]
pub use number::{MAX_DECIMALS, MAX_DIGITS};
pub use schema::{Column, Kind, MAX_CELLS, Schema};
pub use source::Source;
#[doc(hidden)]
pub use survey::{Content, Survey, SurveyColumn, SurveyKeys, survey};
pub use table::Table;
#[doc(hidden)]
pub use table::{Block, Cells, UnmatchedKeys};
#[doc(hidden)]
pub use text::fold;
