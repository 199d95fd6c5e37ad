//! Turns the files that users' spreadsheets and databases save into exact, checked columns.
//!
//! [`Table::read`] checks a whole file against a [`Schema`] before it hands over any value, in
//! memory that does not grow with the file. Where a file can be read in two ways, it is refused.
//! `docs/input-files.md` gives the rules.
//!
//! ```
//! use hushmath_table::{Column, Kind, Schema, Source, Table};
//!
//! let kind = Kind::Number { min: 0, max: 50_000_000, decimals: 2, round: false };
//! let salary = Column { name: "salary".into(), header: None, kind, optional: false };
//! let schema = Schema { columns: vec![salary], key: vec![], min_rows: 1, max_rows: 100 };
//!
//! let source = Source::from_bytes("pay.csv", "Name;Salary\r\nAda;1.250,5\r\nBo;980\r\n");
//! let table = Table::read(&source, &schema)?;
//! for block in table.blocks(4096) {
//!     assert_eq!(block?.columns[0].values, [125_050, 98_000]);
//! }
//! # Ok::<(), hushmath_table::Error>(())
//! ```
//!
//! What is hidden from these pages serves Hushmath's own crates, and may change in any release.

mod archive;
mod builder;
mod cells;
mod delimited;
mod document;
mod error;
mod header;
mod key;
mod layout;
mod marks;
mod number;
mod read;
mod row;
mod schema;
mod sort;
mod source;
mod spool;
mod survey;
mod table;
mod text;
mod workbook;

pub use error::{Error, Fault};
pub use schema::{Column, Kind, MAX_CELLS, Schema};
pub use source::{DecimalMark, Source};
#[doc(hidden)]
pub use survey::{Content, Survey, SurveyColumn, survey};
pub use table::Table;
#[doc(hidden)]
pub use table::{Block, Cells};
#[doc(hidden)]
pub use text::fold;
