//! How an output is arranged, for those who show it.

/// The arrangement of one output's [`Value`](crate::Value).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The text of each `by` column, outermost first. The value has as many levels of groups
    /// around its entries.
    pub by: Vec<String>,
    /// What each entry holds.
    pub entry: Entry,
}

/// What an output holds, for each combination of its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    /// A number, column or matrix of exact decimals.
    Exact,
    /// A date, or a column or matrix of them.
    Date,
    /// Numbers that the receiver has finished. One with 17 significant digits was rounded.
    Finished,
    /// Finished numbers with names, such as a test's. It can be null or withheld as a whole.
    Record,
    /// A record whose first field, `terms`, has a record for each coefficient of a model.
    Model,
}
