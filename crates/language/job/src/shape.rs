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
    /// One value for each combination of the labels of a `by`. The last column's change fastest.
    Groups(Arc<[Axis]>, Vec<Shaped<C>>),
    /// The named fields of a test or a model. It is `null` or withheld as a whole if they all are.
    Record(Vec<(String, Shaped<C>)>),
}

/// One column of a `by`.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    /// The column as it was written.
    pub name: String,
    pub labels: Vec<String>,
    /// A number that is the same for two columns if they are the same category.
    pub category: usize,
}

impl Axis {
    /// The index of each column's label in the combination at `place`.
    pub(crate) fn labels_at(axes: &[Axis], mut place: usize) -> Vec<usize> {
        let mut indices = vec![0; axes.len()];
        for (index, axis) in indices.iter_mut().zip(axes).rev() {
            (place, *index) = (place / axis.labels.len(), place % axis.labels.len());
        }
        indices
    }

    /// The place of the combination in which each column has the label with this index.
    pub(crate) fn place_of(axes: &[Axis], indices: impl IntoIterator<Item = usize>) -> usize {
        axes.iter().zip(indices).fold(0, |place, (axis, index)| place * axis.labels.len() + index)
    }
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
            Shaped::Record(fields) => fields.iter().for_each(|(_, value)| value.each_cell(visit)),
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
            Shaped::Record(fields) => {
                let field =
                    |(name, value): &(String, Self)| Ok((name.clone(), value.try_map(map)?));
                Shaped::Record(fields.iter().map(field).collect::<Result<_, E>>()?)
            }
        })
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Shaped::Scalar(_) => "a single number",
            Shaped::Column(_) | Shaped::Fit(_) => "a column",
            Shaped::Matrix(_) => "a matrix",
            Shaped::Groups(..) => "a `by` result",
            Shaped::Record(_) => "the figures of a test or model",
        }
    }
}
