//! Finds the rows that add up or average others, in memory that does not grow with the file.
//!
//! A total agrees with the other rows in the declared columns of numbers (`sums`), and stands
//! apart from them (`signs`). Either alone is common in ordinary data.

mod signs;
mod sums;

use hushmath_text::Setting;

use self::signs::Features;
use self::sums::{PossibleTotal, Scale, Sum};
use crate::document::View;
use crate::layout::Layout;
use crate::row::Row;
use crate::vocabulary::Value;
use crate::{Column, Kind};

/// How many possible totals each of the two lists keeps for the final check.
const KEPT_ROWS: usize = 64;

/// The message for a row that is found to be a total.
pub(crate) fn refusal() -> String {
    format!(
        "this row is a total or an average of other rows, and would count them twice; \
         remove it, or give {} if it is data",
        Setting::KeepTotals
    )
}

/// Detects totals in one pass. For each row, call `value` for each column of numbers, and then
/// `end_row`.
pub(crate) struct Totals {
    scales: Vec<Scale>,
    features: Features,
    /// For each column, the sum over all rows so far.
    all: Vec<Sum>,
    /// For each column, the sum over the rows that were taken for totals.
    totals: Vec<Sum>,
    /// For each column, the sum over all rows up to and including the last total.
    closed: Vec<Sum>,
    /// The rows that summed up earlier ones, with the sums that they matched.
    matched: Vec<(PossibleTotal, Vec<Sum>)>,
    /// The first row, and others that stand apart but matched nothing yet. They may be totals of
    /// later rows.
    waiting: Vec<PossibleTotal>,
    current: Box<PossibleTotal>,
    /// The latest ordinary row.
    last: Box<PossibleTotal>,
    /// How many rows have a word such as "Total".
    rows_with_total_word: u64,
    follows_gap: bool,
    last_followed_gap: bool,
}

impl Totals {
    pub(crate) fn new(columns: &[Column], layout: &Layout) -> Self {
        let scale = |column: &Column| match column.kind {
            Kind::Number { decimals, round, date: false, .. } => Some(Scale { decimals, round }),
            _ => None,
        };
        let scales: Vec<_> = columns.iter().filter_map(scale).collect();
        let sums = vec![Sum::default(); scales.len()];
        // The names of rows often stand in a first column that has no header.
        let first = (layout.view != View::Typed).then_some(0);
        let named = layout.headings.iter().map(|heading| heading.index);
        let named = named.filter(|&index| Some(index) != first);
        Self {
            scales,
            features: Features::new(first.into_iter().chain(named).collect()),
            all: sums.clone(),
            totals: sums.clone(),
            closed: sums,
            matched: Vec::new(),
            waiting: Vec::new(),
            current: Box::default(),
            last: Box::default(),
            rows_with_total_word: 0,
            follows_gap: false,
            last_followed_gap: false,
        }
    }

    /// Notes an empty row before the next.
    pub(crate) fn gap(&mut self) {
        self.follows_gap = true;
    }

    #[inline]
    pub(crate) fn value(&mut self, value: Value) {
        self.current.values.push(value);
    }

    #[inline]
    pub(crate) fn end_row(&mut self, row: &Row<'_>) {
        let follows_gap = std::mem::take(&mut self.follows_gap);
        // A row with no number, such as a note, neither is a total nor sets one apart.
        if self.current.values.iter().any(Option::is_some) {
            let is_first = self.waiting.is_empty();
            self.current.line = row.line;
            self.features.look(row, &mut self.current.signs);
            self.rows_with_total_word += u64::from(self.current.signs.total_word);
            // Some files have an empty row before each row.
            self.current.signs.after_gap = follows_gap && !self.last_followed_gap && !is_first;
            let is_total = (is_first || self.current.signs.any()) && self.examine();
            self.all.iter_mut().zip(&self.current.values).for_each(|(sum, &value)| sum.add(value));
            if is_total || is_first && self.current.signs.total_word {
                self.closed.clone_from(&self.all);
            }
            if !is_total {
                self.features.count();
                self.last_followed_gap = follows_gap;
                std::mem::swap(&mut self.current, &mut self.last);
            }
        }
        self.current.values.clear();
    }

    /// Does as `value` and `end_row` for a row with nothing but numbers, which shows no sign. The
    /// row above it must be [plain](Self::is_plain).
    #[inline(always)]
    pub(crate) fn ordinary_row(&mut self, line: u64, values: &[i128]) {
        for ((sum, last), &value) in self.all.iter_mut().zip(&mut self.last.values).zip(values) {
            sum.add(Some(value));
            *last = Some(value);
        }
        self.last.line = line;
    }

    /// Whether the row on this line is the latest ordinary one, with no sign and no gap before it.
    pub(crate) fn is_plain(&self, line: u64) -> bool {
        self.last.line == line && !self.last.signs.any() && !self.last_followed_gap
    }

    /// The lines of the totals, in order.
    pub(crate) fn finish(mut self) -> Vec<u64> {
        let (mut lines, mut is_certain) = (Vec::new(), false);
        for (mut row, sums) in std::mem::take(&mut self.matched) {
            self.features.confirm(&mut row.signs, 0);
            if row.sums_up(&self.scales, |at| sums[at], false) {
                lines.push(row.line);
                is_certain |= !row.only_repeats(&self.scales, |at| sums[at]);
            }
        }
        // A row that only repeats one other is a total only beside a clearer one.
        if !is_certain {
            lines.clear();
        }
        let ordinary = |at: usize| self.all[at].without(self.totals[at]);
        // Several rows on top, such as a total and an average, each leave out the others.
        let mut unnamed: Vec<_> = (0..self.scales.len()).map(ordinary).collect();
        let has_word = |row: &PossibleTotal| row.signs.total_word || row.signs.average_word();
        for row in self.waiting.iter().filter(|row| has_word(row)) {
            for (sum, &value) in unnamed.iter_mut().zip(&row.values) {
                *sum = sum.without(Sum::of(value));
            }
        }
        let ends = [self.waiting.first().map_or(0, |first| first.line), self.last.line];
        for mut row in self.waiting.iter().chain([&*self.last]).cloned() {
            self.features.confirm(&mut row.signs, 1);
            let is_at_end = ends.contains(&row.line);
            row.signs.is_margin =
                is_at_end && row.signs.total_word && self.rows_with_total_word == 1;
            let sums_up = |sums: &dyn Fn(usize) -> Sum| {
                let others = |at| sums(at).without(Sum::of(row.values[at]));
                row.sums_up(&self.scales, others, is_at_end)
                    && !row.only_repeats(&self.scales, others)
            };
            if sums_up(&ordinary)
                || sums_up(&|at| self.all[at])
                || has_word(&row) && row.sums_up(&self.scales, |at| unnamed[at], false)
            {
                lines.push(row.line);
            }
        }
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// Whether the current row is a total of earlier ones. If not, it is kept to be compared with
    /// the later ones.
    #[cold]
    fn examine(&mut self) -> bool {
        let row = &*self.current;
        let ordinary = |at: usize| self.all[at].without(self.totals[at]);
        let since_total = |at: usize| self.all[at].without(self.closed[at]);
        // The sum over all rows is tried too, in case a row that was taken for a total proves to be
        // ordinary.
        let candidates: [&dyn Fn(usize) -> Sum; 3] = [&ordinary, &since_total, &|at| self.all[at]];
        // Rows that all have the word in their names do not stand apart by it.
        let is_usual =
            self.waiting.len() == 1 && self.last.signs.total_word && row.signs.total_word;
        let sums = candidates.into_iter().find(|sums| row.sums_up(&self.scales, sums, false));
        let Some(sums) = sums.filter(|_| !is_usual) else {
            if self.waiting.len() < KEPT_ROWS {
                self.waiting.push(row.clone());
            }
            return false;
        };
        if self.matched.len() < KEPT_ROWS {
            self.matched.push((row.clone(), (0..self.scales.len()).map(sums).collect()));
        }
        self.totals.iter_mut().zip(&row.values).for_each(|(sum, &value)| sum.add(value));
        true
    }
}
