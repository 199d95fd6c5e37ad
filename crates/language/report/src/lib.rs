//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! Shows a job's result as a table, CSV, JSON or a web page, and says in words who learns what.
//! It goes by the layout of each output, and knows no function of the language.
//!
//! ```
//! use hushmath_job::{Job, Plan};
//! use hushmath_report::{Origin, Report};
//! use hushmath_table::{Source, Table};
//!
//! let plan = Plan::new(Job::parse("pay.toml", r#"
//!     name = "pay"
//!     protocol = "prefhe"
//!     receivers = ["north"]
//!     parties.north = { max_rows = 100, columns.pay = { min = 0, max = 9000 } }
//!     outputs.average = "mean(north.pay)"
//! "#)?)?;
//! let file = Source::from_bytes("north.csv", "pay\n3100\n2900\n4000\n");
//! let outputs = plan.run_clear(&[Table::read(&file, &plan.schema(0))?])?;
//! let mut text = Vec::new();
//! Report::new(&plan, &outputs, Origin::Clear, "2027-01-04T09:00:00Z").write_table(&mut text)?;
//! assert_eq!(text, b"average  3333.33\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Inside, `table` lays an output out in rows and columns, and `figure` writes one cell. `text`,
//! `csv` and `page` all show those tables. `plan` has the words of a plan, as an `outline` that
//! both the terminal and the page show.

mod csv;
mod figure;
mod json;
mod outline;
mod page;
pub mod plan;
mod report;
mod table;
mod text;

pub use self::csv::Cell;
pub use self::json::printable_json;
pub use self::outline::{Item, Section, paragraph};
pub use self::page::plan_page;
pub use self::report::{Origin, Report};
pub use self::text::padding;
