//! A job's answer.

/// An output, or a part of one. This is the format of results, so it gains no variant.
///
/// A cell that the job's `min_count` withholds is a [`Value::Number`] that holds the word
/// [`Value::WITHHELD`]. Ask [`Value::is_withheld`] before parsing a number.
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
    /// A value for each label of a `by`.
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
}

/// Each output's name and value, in the order of the job file.
pub type Outputs = Vec<(String, Value)>;
