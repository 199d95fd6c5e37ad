//! The shapes that a value of the language can have.

use std::sync::Arc;

/// A value made of cells of type `C`.
#[derive(Clone, Debug)]
pub(crate) enum Shaped<C> {
    Scalar(C),
    Column(Column<C>),
    /// A regression's coefficients: a column that is `null` as a whole where there is no fit.
    Fit(Column<C>),
    Matrix(Matrix<C>),
    /// One value for each label of a `by`.
    Groups(Arc<[String]>, Vec<Shaped<C>>),
}

/// A column is a list of parts, end to end.
pub(crate) type Column<C> = Vec<Part<C>>;

/// One cell standing for all rows of some paired spaces, or for a single row if there are none.
#[derive(Clone, Debug)]
pub(crate) struct Part<C> {
    /// The spaces that it is computed from, in ascending order.
    pub spaces: Arc<[usize]>,
    /// Those of them whose keys it ranges over in a join. That is all, unless it is a member of a
    /// concatenation that was paired with another party.
    pub range: Arc<[usize]>,
    /// Whether it is computed from whether the concatenation that it is part of has a key.
    pub asks_for_key: bool,
    pub cell: C,
}

#[derive(Clone, Debug)]
pub(crate) struct Matrix<C> {
    /// The columns, which all have the same parts.
    pub columns: Vec<Column<C>>,
    /// If set, only as many of `columns` count as this space has rows.
    pub width: Option<usize>,
    pub transposed: bool,
}

impl<C> Part<C> {
    pub(crate) fn single(cell: C) -> Self {
        Part { spaces: Arc::default(), range: Arc::default(), asks_for_key: false, cell }
    }

    pub(crate) fn over(space: usize, cell: C) -> Self {
        let spaces: Arc<[usize]> = [space].into();
        Part { range: Arc::clone(&spaces), spaces, asks_for_key: false, cell }
    }

    /// Another cell over the same rows.
    pub(crate) fn with<D>(&self, cell: D) -> Part<D> {
        let (spaces, range) = (Arc::clone(&self.spaces), Arc::clone(&self.range));
        Part { spaces, range, asks_for_key: self.asks_for_key, cell }
    }

    /// A space that has as many rows as this part.
    pub(crate) fn rows(&self) -> Option<usize> {
        self.spaces.first().copied()
    }
}

impl<C> Shaped<C> {
    /// Calls `visit` on every cell, with the space over whose rows it runs.
    pub(crate) fn each_cell<'a>(&'a self, visit: &mut impl FnMut(&'a C, Option<usize>)) {
        match self {
            Shaped::Scalar(cell) => visit(cell, None),
            Shaped::Column(parts) | Shaped::Fit(parts) => {
                parts.iter().for_each(|part| visit(&part.cell, part.rows()))
            }
            Shaped::Matrix(matrix) => {
                matrix.columns.iter().flatten().for_each(|part| visit(&part.cell, part.rows()))
            }
            Shaped::Groups(_, values) => values.iter().for_each(|value| value.each_cell(visit)),
        }
    }

    pub(crate) fn try_map<D, E>(
        &self,
        map: &mut impl FnMut(&C) -> Result<D, E>,
    ) -> Result<Shaped<D>, E> {
        let mut column = |parts: &Column<C>| -> Result<Column<D>, E> {
            parts.iter().map(|part| Ok(part.with(map(&part.cell)?))).collect()
        };
        Ok(match self {
            Shaped::Scalar(cell) => Shaped::Scalar(map(cell)?),
            Shaped::Column(parts) => Shaped::Column(column(parts)?),
            Shaped::Fit(parts) => Shaped::Fit(column(parts)?),
            &Shaped::Matrix(Matrix { ref columns, width, transposed }) => Shaped::Matrix(Matrix {
                columns: columns.iter().map(column).collect::<Result<_, E>>()?,
                width,
                transposed,
            }),
            Shaped::Groups(labels, values) => Shaped::Groups(
                Arc::clone(labels),
                values.iter().map(|value| value.try_map(map)).collect::<Result<_, E>>()?,
            ),
        })
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Shaped::Scalar(_) => "a single number",
            Shaped::Column(_) | Shaped::Fit(_) => "a column",
            Shaped::Matrix(_) => "a matrix",
            Shaped::Groups(..) => "a `by` result",
        }
    }
}
