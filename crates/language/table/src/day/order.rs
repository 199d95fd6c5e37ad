//! Finds out from a whole column whether dates like `01/02/2024` have the day or the month first.

use super::forms::with_full_year;

/// Dates with points have the day first wherever they are usual.
const WITH_POINTS: &str = "%d.%m.%Y";

const YEAR_LAST: [&str; 6] =
    ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", WITH_POINTS, "%m.%d.%Y"];

#[derive(Default)]
pub(crate) struct Order {
    /// The formats that read all such dates so far, once there has been one.
    formats: Option<Vec<&'static str>>,
    /// Whether the order makes a difference to some date, as it does not to `01/01/2024`.
    matters: bool,
    has_date_cells: bool,
}

impl Order {
    /// Takes a cell's text, and gives its days with either order if it is such a date.
    pub(crate) fn add(&mut self, text: &str) -> Vec<(&'static str, i128)> {
        let readings = readings(text);
        if let Some(&(_, first)) = readings.first() {
            self.matters |= readings.iter().any(|&(_, day)| day != first);
            let formats = self.formats.get_or_insert_with(|| YEAR_LAST.to_vec());
            formats.retain(|format| readings.iter().any(|(fitting, _)| fitting == format));
        }
        readings
    }

    /// Notes a sheet's date cell. A spreadsheet that expected the other order turns the dates that
    /// it can misread into such cells, and leaves the rest as text. So a mixture settles nothing.
    pub(crate) fn add_date_cell(&mut self) {
        self.has_date_cells = true;
    }

    pub(super) fn has_date_cells(&self) -> bool {
        self.has_date_cells
    }

    /// The format of the dates that were added, if they settle it.
    pub(crate) fn format(&self) -> Option<&'static str> {
        match *self.formats.as_deref().filter(|_| !self.has_date_cells)? {
            [only] => Some(only),
            [first, _] if first == WITH_POINTS || !self.matters => Some(first),
            _ => None,
        }
    }
}

/// The formats with the year last that read `text`.
pub(super) fn fitting(text: &str) -> Vec<&'static str> {
    readings(text).into_iter().map(|(format, _)| format).collect()
}

fn readings(text: &str) -> Vec<(&'static str, i128)> {
    let read = |format| Some((format, with_full_year(text, format)?));
    YEAR_LAST.into_iter().filter_map(read).collect()
}
