//! A job's answer.

/// An output, or a part of one. This is the format of results, so it gains no variant.
///
/// A cell that the job's `min_count` withholds is a [`Value::Number`] that holds the word
/// [`Value::WITHHELD`], and a date is one that holds its ISO form. Ask [`Value::is_withheld`] and
/// [`Value::is_date`] before parsing a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A missing cell, a division by zero, or an aggregate of too few rows.
    Null,
    /// A number in JSON's notation: every digit of a decimal that ends, and else 17 significant ones.
    /// A withheld cell has the word `withheld` in its place.
    Number(String),
    /// Numbers, one a row.
    Column(Vec<Value>),
    /// Rows of numbers.
    Matrix(Vec<Vec<Value>>),
    /// A value for each label of a `by`, or for each field of a test or a model. Several `by`
    /// columns nest, the first outermost.
    Groups(Vec<(String, Value)>),
}

impl Value {
    /// What a [`Value::Number`] holds in place of a withheld cell.
    pub const WITHHELD: &str = "withheld";

    /// A withheld cell.
    pub fn withheld() -> Value {
        Value::Number(Value::WITHHELD.to_owned())
    }

    /// Whether this is a withheld cell. It does not look inside a column, a matrix or groups.
    pub fn is_withheld(&self) -> bool {
        matches!(self, Value::Number(text) if text == Value::WITHHELD)
    }

    /// Whether this is a date, such as `2024-06-01`.
    pub fn is_date(&self) -> bool {
        let is_iso = |text: &str| matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]);
        matches!(self, Value::Number(text) if is_iso(text))
    }
}

/// Each output's name and value, in the order of the job file.
pub type Outputs = Vec<(String, Value)>;
