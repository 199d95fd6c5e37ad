//! What makes a row stand apart from the others, whatever its numbers are.

use crate::row::{Cell, Row};
use crate::text::is_missing;

/// A longer text is a remark, not the name of a row.
const LONGEST_NAME: usize = 80;

/// The ways in which a cell may differ from all others in its column.
#[derive(Clone, Copy)]
enum Feature {
    Empty,
    Formula,
    /// "Average" is also a common rating, so it is no sign where ordinary rows have it.
    AverageWord,
}

const FEATURES: usize = 3;

/// The signs that a row is a total, apart from its numbers.
#[derive(Clone, Default)]
pub(super) struct Signs {
    pub(super) total_word: bool,
    /// Whether it is the first or last row, and no other has such a word. A pivot table of means
    /// calls its margin "All" or "Grand Total" too.
    pub(super) is_margin: bool,
    pub(super) after_gap: bool,
    /// The features that no ordinary row before it had, as indices into [`Features::counts`].
    novel: Vec<usize>,
}

impl Signs {
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.total_word || self.after_gap || !self.novel.is_empty()
    }

    /// Whether a word or a formula says what the row is.
    pub(super) fn is_named(&self) -> bool {
        self.total_word || self.average_word() || self.formula()
    }

    pub(super) fn formula(&self) -> bool {
        self.has(Feature::Formula)
    }

    pub(super) fn average_word(&self) -> bool {
        self.has(Feature::AverageWord)
    }

    fn has(&self, feature: Feature) -> bool {
        self.novel.iter().any(|index| index % FEATURES == feature as usize)
    }
}

/// How many ordinary rows have each feature in each column.
pub(super) struct Features {
    columns: Vec<usize>,
    counts: Vec<u64>,
    /// The features of the latest row, as indices into `counts`.
    latest: Vec<usize>,
}

impl Features {
    pub(super) fn new(columns: Vec<usize>) -> Self {
        Self { counts: vec![0; FEATURES * columns.len()], columns, latest: Vec::new() }
    }

    /// Replaces `signs` with those that the row's cells give.
    #[inline]
    pub(super) fn look(&mut self, row: &Row<'_>, signs: &mut Signs) {
        signs.total_word = false;
        signs.novel.clear();
        self.latest.clear();
        for position in 0..self.columns.len() {
            let cell = row.cell(self.columns[position]);
            let is_number = cell.kind.is_number()
                || matches!(cell.bytes, [b'0'..=b'9' | b'-', .., b'0'..=b'9'] | [b'0'..=b'9']);
            if cell.is_formula || !is_number {
                self.look_at(&cell, position, signs);
            }
        }
    }

    #[inline(never)]
    fn look_at(&mut self, cell: &Cell<'_>, position: usize, signs: &mut Signs) {
        let mut note = |feature| {
            let index = FEATURES * position + feature as usize;
            self.latest.push(index);
            signs.novel.extend((self.counts[index] == 0).then_some(index));
        };
        if cell.is_formula {
            note(Feature::Formula);
        }
        match word(cell) {
            Some(Word::Total) => signs.total_word = true,
            Some(Word::Average) => note(Feature::AverageWord),
            None if cell.bytes.len() <= 4 && is_missing(&cell.text()) => note(Feature::Empty),
            None => {}
        }
    }

    /// Counts the latest row as an ordinary one.
    #[inline]
    pub(super) fn count(&mut self) {
        self.latest.iter().for_each(|&index| self.counts[index] += 1);
    }

    /// Drops the signs that later rows had too. `own` is 1 if the row itself was counted.
    pub(super) fn confirm(&self, signs: &mut Signs, own: u64) {
        signs.novel.retain(|&index| self.counts[index] == own);
    }
}

enum Word {
    Total,
    Average,
}

fn word(cell: &Cell<'_>) -> Option<Word> {
    let mut buffer = [0; LONGEST_NAME];
    let text = buffer.get_mut(..cell.bytes.len())?;
    if !cell.bytes.is_ascii() {
        let text = cell.text().to_lowercase();
        return text.split(|character: char| !character.is_alphabetic()).find_map(meaning);
    }
    text.copy_from_slice(cell.bytes);
    text.make_ascii_lowercase();
    let words = text.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| word.len() >= 3);
    words.filter_map(|word| str::from_utf8(word).ok()).find_map(meaning)
}

/// The words that spreadsheets and statistics packages put there, in their commonest languages.
fn meaning(word: &str) -> Option<Word> {
    match word {
        "total" | "totals" | "subtotal" | "subtotals" | "sum" | "all" | "overall" | "summe"
        | "gesamt" | "insgesamt" | "gesamtsumme" | "zwischensumme" | "ergebnis"
        | "gesamtergebnis" | "teilergebnis" | "totaal" | "subtotaal" | "eindtotaal" | "totale"
        | "totales" | "totaux" | "somme" | "somma" | "soma" | "suma" | "summa" | "totalt"
        | "yhteensä" | "razem" | "celkem" | "összesen" | "toplam" | "итог" | "итого" | "всего"
        | "合计" | "总计" | "小计" | "合計" | "総計" | "小計" | "합계" | "총계" => {
            Some(Word::Total)
        }
        "average" | "averages" | "avg" | "mean" | "mittelwert" | "durchschnitt" | "moyenne"
        | "media" | "média" | "promedio" | "gemiddelde" | "średnia" | "среднее" | "平均"
        | "平均值" | "평균" => Some(Word::Average),
        _ => None,
    }
}
