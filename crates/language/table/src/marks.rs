//! Settles what `1,234` and `1.234` mean from the other numbers of the file. The declared range
//! has no say: a value that fits it only one way may simply be wrong.

use hushmath_text::{Setting, quoted};

use crate::DecimalMark;
use crate::DecimalMark::{Comma, Point};
use crate::document::View;

/// What to do about a number that can be read in two ways.
pub(crate) fn remedy() -> String {
    format!("say which is meant with {0} point or {0} comma", Setting::DecimalMark)
}

/// The message for such a number, where nothing settles it.
pub(crate) fn ambiguity(text: &str) -> String {
    format!(
        "{} is ambiguous: it can be read in two ways, as {} or with three decimals; {}",
        quoted(text),
        text.replace([',', '.'], ""),
        remedy()
    )
}

/// A set of decimal marks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    point: bool,
    comma: bool,
}

impl Marks {
    #[inline]
    pub(crate) fn insert(&mut self, mark: DecimalMark) {
        *if mark == Point { &mut self.point } else { &mut self.comma } = true;
    }

    pub(crate) fn is_empty(self) -> bool {
        !self.point && !self.comma
    }

    pub(crate) fn only(self) -> Option<DecimalMark> {
        (self.point != self.comma).then_some(if self.point { Point } else { Comma })
    }
}

impl FromIterator<DecimalMark> for Marks {
    fn from_iter<I: IntoIterator<Item = DecimalMark>>(marks: I) -> Self {
        let mut set = Self::default();
        marks.into_iter().for_each(|mark| set.insert(mark));
        set
    }
}

/// Infers a column's decimal mark. Its `own` mark comes first, then the one `shown` by the file's
/// other columns of numbers, and then a point if [`presumes_point`] allows that.
pub(crate) fn infer_mark(
    own: Option<DecimalMark>,
    shown: Marks,
    ambiguous_marks: Marks,
    presumes_point: bool,
) -> Option<DecimalMark> {
    own.or(shown.only())
        .or((presumes_point && ambiguous_marks.only() == Some(Point)).then_some(Point))
}

/// Whether `1.234` has a decimal point where nothing in the file says so. Spreadsheets that group
/// digits with points save with semicolons or tabs. But a file of one column has no delimiter to
/// tell by, and an amount of money seldom has three decimals.
pub(crate) fn presumes_point(view: &View, decimals: u32, is_money: bool) -> bool {
    match view {
        View::Split(b',' | b'|' | b' ') | View::Typed => decimals >= 3 || !is_money,
        View::Lines => decimals >= 3,
        _ => false,
    }
}

/// Whether to believe columns that the job does not declare. They may hold versions (`1.2`) or
/// lists (`1,2`), so they count only where the delimiter does not speak against them.
pub(crate) fn is_credible(mark: DecimalMark, view: &View) -> bool {
    !matches!((mark, view), (Point, View::Split(b';')) | (Comma, View::Split(b',')))
}

pub(crate) fn name(mark: DecimalMark) -> &'static str {
    if mark == Point { "point" } else { "comma" }
}
