//! What an expression means: its value in fractions, straight from the definitions.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use crate::expression::Expression;
use crate::parties::{Parties, Party};
use crate::rows::{Named, Row, key_count};
use crate::withhold::{Group, Selection, Verdict, conjuncts};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    Missing,
    Withheld,
    Number(BigRational),
    Label(&'static str),
}

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    Scalar(Cell),
    Column(Vec<Cell>),
    /// Its rows, and how long each is.
    Matrix(Vec<Vec<Cell>>, usize),
    Groups(Vec<(&'static str, Answer)>),
}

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
    /// A root that is no fraction.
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
}

/// Decimals to which a root is taken.
pub(crate) const ROOT_DECIMALS: u32 = 200;

impl<'a> Direct<'a> {
    pub(crate) fn new(parties: &'a Parties, min_count: usize, job: &'a [Selection]) -> Self {
        Direct { parties, rows: None, min_count, job, met: Met::default() }
    }

    pub(crate) fn evaluate(&mut self, expression: &Expression) -> Answer {
        match expression {
            Expression::Number(digits, scale) => {
                Answer::Scalar(Cell::Number(scaled(*digits, *scale)))
            }
            Expression::Label(label) => Answer::Scalar(Cell::Label(label)),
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
            Expression::Let(_, inner) => self.evaluate(inner),
            Expression::Prefix(operator, inner) => numeric(&[self.evaluate(inner)], |x| {
                Some(if *operator == "not" { truth(x[0].is_zero()) } else { -x[0] })
            }),
            Expression::Power(base, exponent) => {
                numeric(&[self.evaluate(base)], |x| Some(x[0].pow(*exponent as i32)))
            }
            Expression::Infix(left, operator, right) => {
                let operands = [self.evaluate(left), self.evaluate(right)];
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
                    Cell::Label(column.labels[code as usize])
                }
                Some(digits) => Cell::Number(scaled(digits, column.decimals)),
            }
        };
        let Some(rows) = &self.rows else {
            let holders = self.holders(party).iter();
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

    /// For each value by key in `arguments` that has a `where`, the keys with a row that passes it.
    fn supports(&mut self, named: &Named, arguments: &[Expression]) -> Vec<BTreeSet<Row>> {
        let mut supports = Vec::new();
        for filtered in arguments.iter().flat_map(Expression::filtered_by_key) {
            let Expression::PerKey { party, argument, filter, .. } = filtered.clone() else {
                continue;
            };
            let count = Expression::PerKey { party, function: "count", argument, filter };
            let counts = self.over(named.rows(), &count).cells();
            let rows = named.rows().into_iter().flatten().zip(counts);
            let passing = rows.filter(|(_, count)| count.number().is_some_and(|n| !n.is_zero()));
            supports.push(passing.map(|(row, _)| row).collect());
        }
        supports
    }

    fn over_rows(
        &mut self,
        function: &'static str,
        arguments: &[Expression],
        filter: Option<&Expression>,
        by: Option<&Expression>,
    ) -> Answer {
        let before = self.met.verdicts.len();
        let operands = arguments.iter().chain(filter).chain(by);
        let named = Named::by(operands.clone().filter(|_| self.parties.by_key), &self.parties.list);
        let filters_by_key = operands.clone().any(|operand| !operand.filtered_by_key().is_empty());
        let operands: Vec<_> = operands.map(|operand| self.over(named.rows(), operand)).collect();
        let has_withheld_operand = self.withheld_since(before);
        let supports = self.supports(&named, if function == "count" { &[] } else { arguments });
        let mut rows = Vec::new();
        row_wise(&operands, &mut |cells| {
            rows.push(cells.to_vec());
            Cell::Missing
        });
        let numbered = || (0..rows.len() as u32).map(|key| Row { part: 0, key, nth: 0 }).collect();
        let (arity, names): (_, Vec<Row>) =
            (arguments.len(), named.rows().unwrap_or_else(numbered));
        assert_eq!(names.len(), rows.len());
        let counts = |row: &[Cell], label: Option<&'static str>| {
            !row.contains(&Cell::Missing)
                && (filter.is_none() || row[arity].holds() == Some(true))
                && label.is_none_or(|label| row.last() == Some(&Cell::Label(label)))
        };
        let group = |label| {
            let kept = names.iter().zip(&rows).filter(|(_, row)| counts(row, label));
            let rows: BTreeSet<Row> = kept.map(|(name, _)| *name).collect();
            let passes = |row: &&Row| supports.iter().all(|support| support.contains(row));
            Group { label, passing: rows.iter().filter(passes).copied().collect(), rows }
        };
        let labels = by.map_or(vec![None], |by| self.labels(by).into_iter().map(Some).collect());
        let selection = Selection {
            function,
            argument: arguments[0].to_string(),
            values: names.iter().zip(&rows).map(|(name, row)| (*name, row[0].clone())).collect(),
            has_parts: named.has_parts(),
            shares_keys: self.parties.are_joined() && named.pairs_a_concatenation(),
            filters_by_key,
            is_by_key: matches!(
                arguments[0].resolved(),
                Expression::PerKey { function: "sum" | "count", .. }
            ),
            repeats_keys: names.iter().any(|row| row.nth > 0),
            is_joined: self.parties.are_joined() && !named.pairings().is_empty(),
            conditions: filter.map(conjuncts).unwrap_or_default(),
            by: by.map(Expression::to_string),
            cells: labels.into_iter().map(group).collect(),
        };

        let mut answers = Vec::new();
        for (cell, verdict) in
            selection.cells.iter().zip(selection.verdicts(self.job, self.min_count))
        {
            if !has_withheld_operand && selection.is_covered() {
                self.met.verdicts.push(verdict);
                self.met.small_join |= verdict == Verdict::Small && filter.or(by).is_none();
                self.met.few_keys |=
                    (key_count(&cell.rows) + 1..=cell.rows.len()).contains(&self.min_count);
            }
            if has_withheld_operand || verdict != Verdict::Shown {
                answers.push(Answer::Scalar(Cell::Withheld));
                continue;
            }
            let kept = (1..).zip(&names).filter(|(_, name)| cell.rows.contains(name));
            let positions: Vec<u32> = kept.map(|(position, _)| position).collect();
            let column = |index: usize| {
                let cells = positions.iter().map(|&position| &rows[position as usize - 1][index]);
                // Only `count` takes a category, and needs no more than a number for each row.
                cells.map(|cell| cell.number().cloned().unwrap_or_default()).collect()
            };
            let columns: Vec<_> = (0..arity).map(column).collect();
            answers.push(self.aggregate(function, &columns, &positions));
            self.met.pairings.extend(named.pairings());
            self.met.paired_concatenation |= named.pairs_a_concatenation();
        }
        let labels: Vec<_> = selection.cells.iter().filter_map(|cell| cell.label).collect();
        self.met.selections.push(selection);
        match by {
            None => answers.remove(0),
            Some(_) => Answer::Groups(labels.into_iter().zip(answers).collect()),
        }
    }

    /// Whether a cell has been withheld since there were this many verdicts.
    fn withheld_since(&self, verdicts: usize) -> bool {
        self.met.verdicts[verdicts..].iter().any(|&verdict| verdict != Verdict::Shown)
    }

    fn call(&mut self, function: &str, arguments: Vec<Answer>) -> Answer {
        match (function, arguments.as_slice()) {
            ("abs", _) => numeric(&arguments, |x| Some(x[0].abs())),
            ("sqrt", _) => numeric(&arguments, |x| self.root(x[0])),
            ("if", _) => row_wise(&arguments, &mut |cells| match cells[0].holds() {
                None => Cell::Missing,
                Some(holds) => cells[if holds { 1 } else { 2 }].clone(),
            }),
            ("present", _) => {
                row_wise(&arguments, &mut |cells| Cell::Number(truth(cells[0] != Cell::Missing)))
            }
            ("coalesce", _) => row_wise(&arguments, &mut |cells| {
                cells.iter().find_map(Cell::number).cloned().into()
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

    fn aggregate(&mut self, function: &str, x: &[Vec<BigRational>], positions: &[u32]) -> Answer {
        let first_at = |best: Option<&BigRational>| {
            Some(scaled(positions[x[0].iter().position(|value| Some(value) == best)?], 0))
        };
        Answer::Scalar(Cell::from(match function {
            "count" => Some(scaled(x[0].len(), 0)),
            "sum" => Some(x[0].iter().sum()),
            "dot" => Some(dot(&x[0], &x[1])),
            "mean" => mean(&x[0]),
            "min" => x[0].iter().min().cloned(),
            "max" => x[0].iter().max().cloned(),
            "argmin" => first_at(x[0].iter().min()),
            "argmax" => first_at(x[0].iter().max()),
            "median" | "quantile" => {
                self.met.quantile |= x[0].len() > 1;
                let p = x.get(1).and_then(|p| p.first().cloned());
                quantile(&x[0], &p.unwrap_or(scaled(5, 1)))
            }
            "var" => covariance(&x[0], &x[0]),
            "cov" => covariance(&x[0], &x[1]),
            "stddev" => covariance(&x[0], &x[0]).and_then(|variance| self.root(&variance)),
            "corr" => self.correlation(&x[0], &x[1]),
            "linreg" => match least_squares(&x[0], &x[1..]) {
                Some(fit) => return Answer::Column(fit.into_iter().map(Cell::Number).collect()),
                None => None,
            },
            _ => panic!("no aggregate {function}"),
        }))
    }

    fn correlation(&mut self, x: &[BigRational], y: &[BigRational]) -> Option<BigRational> {
        let spread = self.root(&(covariance(x, x)? * covariance(y, y)?))?;
        divide(&covariance(x, y)?, &spread)
    }

    fn root(&mut self, square: &BigRational) -> Option<BigRational> {
        let shift = BigInt::from(10).pow(ROOT_DECIMALS);
        let widened = square.numer() * square.denom() * &shift * &shift;
        let root = (!square.is_negative()).then(|| widened.sqrt())?;
        self.met.rounded |= &root * &root != widened;
        Some(BigRational::new(root, square.denom() * shift))
    }

    /// Every label that is declared for `category`, in the order of first mention.
    fn labels(&self, category: &Expression) -> Vec<&'static str> {
        let mentions: Vec<_> = match category {
            Expression::Column(party, name) => self
                .holders(*party)
                .iter()
                .flat_map(|party| party.column(name).labels.clone())
                .collect(),
            Expression::Call(_, parts) => parts.iter().flat_map(|part| self.labels(part)).collect(),
            _ => panic!("{category} is no category"),
        };
        let is_first = |&index: &usize| !mentions[..index].contains(&mentions[index]);
        (0..mentions.len()).filter(is_first).map(|index| mentions[index]).collect()
    }

    fn holders(&self, party: Option<usize>) -> &[Party] {
        party.map_or(&self.parties.list, |party| &self.parties.list[party..=party])
    }
}

impl Cell {
    fn number(&self) -> Option<&BigRational> {
        if let Cell::Number(number) = self { Some(number) } else { None }
    }

    fn holds(&self) -> Option<bool> {
        self.number().map(One::is_one)
    }
}

impl From<Option<BigRational>> for Cell {
    fn from(number: Option<BigRational>) -> Cell {
        number.map_or(Cell::Missing, Cell::Number)
    }
}

impl Answer {
    fn cells(&self) -> Vec<Cell> {
        match self {
            Answer::Scalar(cell) => vec![cell.clone()],
            Answer::Column(cells) => cells.clone(),
            _ => panic!("{self:?} is no column"),
        }
    }

    fn rows(&self) -> (Vec<Vec<Cell>>, usize) {
        match self {
            Answer::Matrix(rows, width) => (rows.clone(), *width),
            _ => (self.cells().into_iter().map(|cell| vec![cell]).collect(), 1),
        }
    }
}

/// A row-wise operation whose result is missing if an operand is.
fn numeric(
    operands: &[Answer],
    mut apply: impl FnMut(&[&BigRational]) -> Option<BigRational>,
) -> Answer {
    row_wise(operands, &mut |cells| {
        let numbers: Option<Vec<_>> = cells.iter().map(Cell::number).collect();
        numbers.and_then(|numbers| apply(&numbers)).into()
    })
}

/// A row-wise operation, whose result is withheld if an operand is.
fn row_wise(operands: &[Answer], apply: &mut dyn FnMut(&[Cell]) -> Cell) -> Answer {
    let rank = |operand: &&Answer| match operand {
        Answer::Groups(_) => 0,
        Answer::Matrix(..) => 1,
        Answer::Column(_) => 2,
        Answer::Scalar(_) => 3,
    };
    let mut at = |row: usize, column: usize| {
        let cell = |operand: &Answer| match operand {
            Answer::Scalar(cell) => cell.clone(),
            Answer::Column(cells) => cells[row].clone(),
            Answer::Matrix(rows, _) => rows[row][column].clone(),
            Answer::Groups(_) => unreachable!("groups are taken apart first"),
        };
        let cells: Vec<_> = operands.iter().map(cell).collect();
        let result = apply(&cells);
        if cells.contains(&Cell::Withheld) { Cell::Withheld } else { result }
    };
    match operands.iter().min_by_key(rank).unwrap() {
        Answer::Scalar(_) => Answer::Scalar(at(0, 0)),
        Answer::Column(cells) => Answer::Column((0..cells.len()).map(|row| at(row, 0)).collect()),
        &Answer::Matrix(ref rows, width) => {
            let row = |row| (0..width).map(|column| at(row, column)).collect();
            Answer::Matrix((0..rows.len()).map(row).collect(), width)
        }
        Answer::Groups(groups) => {
            let group = |&(label, _): &(&'static str, Answer)| {
                let member = |operand: &Answer| match operand {
                    Answer::Groups(theirs) => {
                        theirs.iter().find(|(own, _)| *own == label).unwrap().1.clone()
                    }
                    scalar => scalar.clone(),
                };
                (label, row_wise(&operands.iter().map(member).collect::<Vec<_>>(), apply))
            };
            Answer::Groups(groups.iter().map(group).collect())
        }
    }
}

fn infix(left: &Cell, operator: &str, right: &Cell) -> Cell {
    if matches!(operator, "and" | "or") {
        // Kleene's logic, as in SQL: `and` is the lesser and `or` the greater of false < missing < true.
        let order = [Some(false), None, Some(true)];
        let [a, b] = [left, right].map(|cell| order.iter().position(|&at| at == cell.holds()));
        let rank = if operator == "and" { a.min(b) } else { a.max(b) };
        return order[rank.unwrap()].map(truth).into();
    }
    let (a, b) = match (left, right) {
        (Cell::Label(a), Cell::Label(b)) => {
            return Cell::Number(truth((a == b) == (operator == "==")));
        }
        (Cell::Number(a), Cell::Number(b)) => (a, b),
        _ => return Cell::Missing,
    };
    Cell::Number(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => return divide(a, b).into(),
        "<" => truth(a < b),
        "<=" => truth(a <= b),
        ">" => truth(a > b),
        ">=" => truth(a >= b),
        "==" => truth(a == b),
        "!=" => truth(a != b),
        _ => panic!("no operator {operator}"),
    })
}

fn mean(x: &[BigRational]) -> Option<BigRational> {
    divide(&x.iter().sum(), &scaled(x.len(), 0))
}

/// The value at the place `p` of the way from the least to the greatest, on a line between rows.
fn quantile(x: &[BigRational], p: &BigRational) -> Option<BigRational> {
    let mut sorted = x.to_vec();
    sorted.sort();
    let place = p * scaled(x.len().checked_sub(1)?, 0);
    let [below, above] = [place.floor(), place.ceil()]
        .map(|index| &sorted[usize::try_from(index.to_integer()).unwrap()]);
    Some(below + place.fract() * (above - below))
}

fn covariance(x: &[BigRational], y: &[BigRational]) -> Option<BigRational> {
    divide(&dot(&centred(x)?, &centred(y)?), &scaled(x.len() - 1, 0))
}

fn centred(x: &[BigRational]) -> Option<Vec<BigRational>> {
    let mean = mean(x)?;
    Some(x.iter().map(|value| value - &mean).collect())
}

/// The intercept and the slopes, by Cramer's rule on the covariances of one or two predictors.
fn least_squares(y: &[BigRational], x: &[Vec<BigRational>]) -> Option<Vec<BigRational>> {
    let slopes = match x {
        [u] => vec![divide(&covariance(u, y)?, &covariance(u, u)?)?],
        [u, v] => {
            let (uu, uv, vv) = (covariance(u, u)?, covariance(u, v)?, covariance(v, v)?);
            let (uy, vy) = (covariance(u, y)?, covariance(v, y)?);
            let determinant = &uu * &vv - &uv * &uv;
            vec![
                divide(&(&uy * &vv - &vy * &uv), &determinant)?,
                divide(&(&vy * &uu - &uy * &uv), &determinant)?,
            ]
        }
        _ => panic!("too many predictors"),
    };
    let means: Vec<_> = x.iter().map(|x| mean(x)).collect::<Option<_>>()?;
    Some([vec![mean(y)? - dot(&slopes, &means)], slopes].concat())
}

fn dot(x: &[BigRational], y: &[BigRational]) -> BigRational {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn divide(a: &BigRational, b: &BigRational) -> Option<BigRational> {
    (!b.is_zero()).then(|| a / b)
}

fn transpose(rows: &[Vec<Cell>], width: usize) -> Vec<Vec<Cell>> {
    (0..width).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect()
}

fn truth(holds: bool) -> BigRational {
    scaled(u8::from(holds), 0)
}

pub(crate) fn scaled(digits: impl Into<BigInt>, scale: u32) -> BigRational {
    BigRational::new(digits.into(), BigInt::from(10).pow(scale))
}
