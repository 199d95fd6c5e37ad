//! What an expression means: its value in fractions, straight from the definitions.
//!
//! A date is its number of days since 1970-01-01.

mod aggregate;
mod answer;
mod inference;
mod reals;
mod statistics;
mod tails;

use std::collections::BTreeSet;

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

pub(crate) use self::answer::{Answer, Cell, scaled};
use self::answer::{infix, numeric, row_wise, transpose, truth};
pub(crate) use self::reals::DECIMALS;
use crate::calendar::period;
use crate::expression::Expression;
use crate::features::Corner;
use crate::labels::labels;
use crate::parties::{Parties, Party};
use crate::rows::Row;
use crate::withhold::{Selection, Verdict};

pub(crate) struct Direct<'a> {
    parties: &'a Parties,
    /// The rows that columns are taken at, where rows go by their keys. Otherwise they are taken whole.
    rows: Option<Vec<Row>>,
    min_count: usize,
    /// Every aggregate of the job, with nothing withheld.
    job: &'a [Selection],
    pub met: Met,
}

/// What an evaluation has come across.
#[derive(Default)]
pub(crate) struct Met {
    /// A root, a logarithm or an exponential that is no fraction.
    pub rounded: bool,
    pub selections: Vec<Selection>,
    /// The verdict on each cell of an aggregate that `min_count` covers.
    pub verdicts: Vec<Verdict>,
    /// A quantile of two rows or more that is shown.
    pub quantile: bool,
    /// Each set of parties whose rows meet by their keys.
    pub pairings: Vec<BTreeSet<usize>>,
    pub paired_concatenation: bool,
    /// A cell that is small although its aggregate has no `where` and no `by`.
    pub small_join: bool,
    /// A cell that has enough rows, but too few keys.
    pub few_keys: bool,
    pub corners: BTreeSet<Corner>,
}

impl<'a> Direct<'a> {
    pub(crate) fn new(parties: &'a Parties, min_count: usize, job: &'a [Selection]) -> Self {
        Direct { parties, rows: None, min_count, job, met: Met::default() }
    }

    pub(crate) fn evaluate(&mut self, expression: &Expression) -> Answer {
        match expression {
            Expression::Number(digits, scale) => {
                Answer::Scalar(Cell::Number(scaled(*digits, *scale)))
            }
            Expression::Date(day) => Answer::Scalar(Cell::Number(scaled(*day, 0))),
            Expression::Label(label) => Answer::Scalar(Cell::Label(label.clone())),
            Expression::List(_) => panic!("{expression} has no value"),
            Expression::Column(party, name) => Answer::Column(self.column(*party, name)),
            Expression::PerKey { party, function, argument, filter } => {
                Answer::Column(self.per_key(*party, function, argument, filter.as_deref()))
            }
            Expression::Call("concat", parts) if self.rows.is_some() => {
                let part = |(index, part)| {
                    let rows = self.rows.iter().flatten().filter(|row| row.part == index);
                    self.over(Some(rows.copied().collect()), part).cells()
                };
                Answer::Column(parts.iter().enumerate().flat_map(part).collect())
            }
            Expression::Call("poly", arguments) => {
                let arguments = vec![self.over(None, &arguments[0]), self.evaluate(&arguments[1])];
                self.call("poly", arguments)
            }
            Expression::Call("cut", arguments) => {
                let labels = labels(expression, self.parties);
                let breaks = arguments[1].items().iter();
                let breaks: Vec<_> = breaks.map(|at| self.constant(at)).collect();
                categorised(self.evaluate(&arguments[0]), |x| {
                    self.meet(Corner::OnABreak, breaks.contains(x));
                    labels[breaks.iter().filter(|at| *at <= x).count()].clone()
                })
            }
            Expression::Call(unit @ ("year" | "month"), arguments) => {
                categorised(self.evaluate(&arguments[0]), |day| {
                    period(unit, day.to_i128().unwrap())
                })
            }
            Expression::Call("round", arguments) => {
                let (rounded, x) = (self.met.rounded, self.evaluate(&arguments[0]));
                // What comes out is exact, whatever went in.
                self.met.rounded = rounded;
                let decimals = self.constant(&arguments[1]).to_u32().unwrap();
                numeric(&[x], |x| Some(self.round(x[0], decimals)))
            }
            Expression::Let(_, inner) | Expression::Group(_, inner) => self.evaluate(inner),
            Expression::Prefix(operator, inner) => numeric(&[self.evaluate(inner)], |x| {
                Some(if *operator == "not" { truth(x[0].is_zero()) } else { -x[0] })
            }),
            Expression::Power(base, exponent) => {
                numeric(&[self.evaluate(base)], |x| Some(x[0].pow(*exponent as i32)))
            }
            Expression::Infix(left, operator, right) => {
                let operands = [self.evaluate(left), self.evaluate(right)];
                let [a, b] = operands.each_ref().map(Answer::levels);
                self.meet(Corner::UnevenLevels, a.min(b) > 0 && a != b);
                row_wise(&operands, &mut |cells| infix(&cells[0], operator, &cells[1]))
            }
            Expression::Call(function, arguments) => {
                let before = self.met.verdicts.len();
                let arguments: Vec<_> =
                    arguments.iter().map(|argument| self.evaluate(argument)).collect();
                // A sum of no products has no cell to take its verdict from.
                if *function == "matmul"
                    && arguments[0].rows().1 == 0
                    && self.withheld_since(before)
                {
                    self.met.verdicts.push(Verdict::Undecided);
                }
                self.call(function, arguments)
            }
            Expression::Aggregate { function, arguments, filter, by } => {
                self.over_rows(function, arguments, filter.as_deref(), by.as_deref())
            }
        }
    }

    fn constant(&mut self, expression: &Expression) -> BigRational {
        self.evaluate(expression).cells()[0].number().unwrap().clone()
    }

    fn meet(&mut self, corner: Corner, is_met: bool) {
        self.met.corners.extend(is_met.then_some(corner));
    }

    /// Evaluates at other rows.
    fn over(&mut self, rows: Option<Vec<Row>>, expression: &Expression) -> Answer {
        let outer = std::mem::replace(&mut self.rows, rows);
        let answer = self.evaluate(expression);
        self.rows = outer;
        answer
    }

    fn column(&self, party: Option<usize>, name: &str) -> Vec<Cell> {
        let cell = |party: &Party, row: usize| {
            if name == "key" {
                return Cell::Number(truth(true));
            }
            let column = party.column(name);
            match column.cells[row] {
                None => Cell::Missing,
                Some(code) if !column.labels.is_empty() => {
                    Cell::Label(column.labels[code as usize].to_owned())
                }
                Some(digits) => Cell::Number(scaled(digits, column.decimals)),
            }
        };
        let Some(rows) = &self.rows else {
            let holders = self.parties.holders(party).iter();
            return holders.flat_map(|party| (0..party.rows).map(|row| cell(party, row))).collect();
        };
        let at = |row: &Row| {
            let party = &self.parties.list[party.unwrap_or(row.part)];
            party.row(row.key, row.nth).map_or(Cell::Missing, |index| cell(party, index))
        };
        rows.iter().map(at).collect()
    }

    /// An aggregate with `by = key`, which is missing where the party lacks the key.
    fn per_key(
        &mut self,
        party: usize,
        function: &str,
        argument: &Expression,
        filter: Option<&Expression>,
    ) -> Vec<Cell> {
        let party = &self.parties.list[party];
        let values = self.over(None, argument).cells();
        let holds = filter.map(|filter| self.over(None, filter).cells());
        let counts =
            |row: &usize| holds.as_ref().is_none_or(|holds| holds[*row].holds() == Some(true));
        let keys: Vec<u32> = self.rows.iter().flatten().map(|row| row.key).collect();
        let cell = |key| {
            if party.row(key, 0).is_none() {
                return Cell::Missing;
            }
            let rows = (0..).map_while(|nth| party.row(key, nth)).filter(counts);
            let numbers = rows.filter_map(|row| values[row].number().cloned()).collect();
            self.aggregate(function, &[numbers], &[]).cells().remove(0)
        };
        keys.into_iter().map(cell).collect()
    }

    /// Whether a cell has been withheld since there were this many verdicts.
    fn withheld_since(&self, verdicts: usize) -> bool {
        self.met.verdicts[verdicts..].iter().any(|&verdict| verdict != Verdict::Shown)
    }

    fn call(&mut self, function: &str, arguments: Vec<Answer>) -> Answer {
        match (function, arguments.as_slice()) {
            ("abs", _) => numeric(&arguments, |x| Some(x[0].abs())),
            ("sqrt", _) => numeric(&arguments, |x| self.root(x[0])),
            ("log", _) => numeric(&arguments, |x| self.log(x[0])),
            ("exp", _) => numeric(&arguments, |x| Some(self.exp(x[0]))),
            ("if", _) => row_wise(&arguments, &mut |cells| match cells[0].holds() {
                None => Cell::Missing,
                Some(holds) => cells[if holds { 1 } else { 2 }].clone(),
            }),
            ("present", _) => {
                row_wise(&arguments, &mut |cells| Cell::Number(truth(cells[0] != Cell::Missing)))
            }
            ("coalesce", _) => row_wise(&arguments, &mut |cells| {
                cells.iter().find(|cell| **cell != Cell::Missing).cloned().unwrap_or(Cell::Missing)
            }),
            ("concat", _) => Answer::Column(arguments.iter().flat_map(Answer::cells).collect()),
            ("matrix", _) => {
                let columns: Vec<_> = arguments.iter().map(Answer::cells).collect();
                Answer::Matrix(transpose(&columns, columns[0].len()), columns.len())
            }
            ("transpose", [matrix]) => {
                let (rows, width) = matrix.rows();
                Answer::Matrix(transpose(&rows, width), rows.len())
            }
            ("matmul", [left, right]) => {
                let ((rows, inner), (right_rows, width)) = (left.rows(), right.rows());
                assert_eq!(inner, right_rows.len());
                let columns = transpose(&right_rows, width);
                let entry = |row: &[Cell], column: &[Cell]| {
                    if row.contains(&Cell::Withheld) || column.contains(&Cell::Withheld) {
                        return Cell::Withheld;
                    }
                    let terms =
                        row.iter().zip(column).map(|(a, b)| Some(a.number()? * b.number()?));
                    Cell::from(terms.sum::<Option<_>>())
                };
                let rows = rows.iter().map(|row| columns.iter().map(|column| entry(row, column)));
                match right {
                    Answer::Matrix(..) => {
                        Answer::Matrix(rows.map(Iterator::collect).collect(), width)
                    }
                    _ => Answer::Column(rows.flatten().collect()),
                }
            }
            ("poly", [coefficients, _]) if coefficients.cells().contains(&Cell::Withheld) => {
                row_wise(&arguments[1..], &mut |_| Cell::Withheld)
            }
            ("poly", [coefficients, _]) => numeric(&arguments[1..], |x| {
                let mut cells = coefficients.cells().into_iter().rev();
                cells.try_fold(BigRational::zero(), |sum, cell| Some(sum * x[0] + cell.number()?))
            }),
            _ => panic!("no function {function}"),
        }
    }
}

/// The label of each number.
fn categorised(numbers: Answer, mut label: impl FnMut(&BigRational) -> String) -> Answer {
    row_wise(&[numbers], &mut |cells| {
        cells[0].number().map_or(Cell::Missing, |number| Cell::Label(label(number)))
    })
}
