//! Values, and the operations that go row by row.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

use crate::calendar::iso;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    Missing,
    Withheld,
    Number(BigRational),
    /// What is worked out in double precision, and how far off that may be.
    About {
        value: f64,
        tolerance: f64,
    },
    /// A category's label, or a date as it is printed.
    Label(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    Scalar(Cell),
    Column(Vec<Cell>),
    /// Its rows, and how long each is.
    Matrix(Vec<Vec<Cell>>, usize),
    /// An answer for each label, or for each field of a test or a model.
    Groups(Vec<(String, Answer)>),
}

impl Cell {
    pub(super) fn number(&self) -> Option<&BigRational> {
        if let Cell::Number(number) = self { Some(number) } else { None }
    }

    pub(super) fn holds(&self) -> Option<bool> {
        self.number().map(One::is_one)
    }

    /// Its label, as a category or as a condition.
    pub(super) fn label(&self) -> Option<&str> {
        match self {
            Cell::Label(label) => Some(label),
            _ => self.holds().map(|holds| if holds { "true" } else { "false" }),
        }
    }
}

impl From<Option<BigRational>> for Cell {
    fn from(number: Option<BigRational>) -> Cell {
        number.map_or(Cell::Missing, Cell::Number)
    }
}

impl Answer {
    /// How it prints if its numbers are dates, which lose any part of a day.
    pub(crate) fn into_dates(self) -> Answer {
        row_wise(&[self], &mut |cells| match &cells[0] {
            Cell::Number(day) => Cell::Label(iso(day.floor().to_i128().unwrap())),
            other => other.clone(),
        })
    }

    /// Every cell in it.
    pub(crate) fn leaves(&self) -> Vec<&Cell> {
        match self {
            Answer::Scalar(cell) => vec![cell],
            Answer::Column(cells) => cells.iter().collect(),
            Answer::Matrix(rows, _) => rows.iter().flatten().collect(),
            Answer::Groups(groups) => groups.iter().flat_map(|(_, group)| group.leaves()).collect(),
        }
    }

    /// What it has for a label, at whichever level that is. One without the label stands for each.
    fn at(&self, label: &str) -> Answer {
        let Answer::Groups(groups) = self else { return self.clone() };
        match groups.iter().find(|(own, _)| own == label) {
            Some((_, member)) => member.clone(),
            None => Answer::Groups(
                groups.iter().map(|(own, member)| (own.clone(), member.at(label))).collect(),
            ),
        }
    }

    /// How many `by` columns it has.
    pub(super) fn levels(&self) -> usize {
        if let Answer::Groups(groups) = self { 1 + groups[0].1.levels() } else { 0 }
    }

    pub(super) fn cells(&self) -> Vec<Cell> {
        match self {
            Answer::Scalar(cell) => vec![cell.clone()],
            Answer::Column(cells) => cells.clone(),
            _ => panic!("{self:?} is no column"),
        }
    }

    pub(super) fn rows(&self) -> (Vec<Vec<Cell>>, usize) {
        match self {
            Answer::Matrix(rows, width) => (rows.clone(), *width),
            _ => (self.cells().into_iter().map(|cell| vec![cell]).collect(), 1),
        }
    }
}

/// A row-wise operation whose result is missing if an operand is.
pub(super) fn numeric(
    operands: &[Answer],
    mut apply: impl FnMut(&[&BigRational]) -> Option<BigRational>,
) -> Answer {
    row_wise(operands, &mut |cells| {
        let numbers: Option<Vec<_>> = cells.iter().map(Cell::number).collect();
        numbers.and_then(|numbers| apply(&numbers)).into()
    })
}

/// A row-wise operation, whose result is withheld if an operand is. It has the `by` columns and labels of the
/// first operand that has the most, no two of which may share a label.
pub(super) fn row_wise(operands: &[Answer], apply: &mut dyn FnMut(&[Cell]) -> Cell) -> Answer {
    let rank = |operand: &Answer| match operand {
        Answer::Groups(_) => -(operand.levels() as isize),
        Answer::Matrix(..) => 1,
        Answer::Column(_) => 2,
        Answer::Scalar(_) => 3,
    };
    let leader = (0..operands.len()).min_by_key(|&index| rank(&operands[index])).unwrap();
    in_shape_of(leader, operands, apply)
}

fn in_shape_of(
    leader: usize,
    operands: &[Answer],
    apply: &mut dyn FnMut(&[Cell]) -> Cell,
) -> Answer {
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
    match &operands[leader] {
        Answer::Scalar(_) => Answer::Scalar(at(0, 0)),
        Answer::Column(cells) => Answer::Column((0..cells.len()).map(|row| at(row, 0)).collect()),
        &Answer::Matrix(ref rows, width) => {
            let row = |row| (0..width).map(|column| at(row, column)).collect();
            Answer::Matrix((0..rows.len()).map(row).collect(), width)
        }
        Answer::Groups(groups) => {
            let group = |(label, _): &(String, Answer)| {
                let members: Vec<_> = operands.iter().map(|operand| operand.at(label)).collect();
                let member = match members[leader] {
                    Answer::Groups(_) => in_shape_of(leader, &members, apply),
                    _ => row_wise(&members, apply),
                };
                (label.clone(), member)
            };
            Answer::Groups(groups.iter().map(group).collect())
        }
    }
}

pub(super) fn infix(left: &Cell, operator: &str, right: &Cell) -> Cell {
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

pub(super) fn divide(a: &BigRational, b: &BigRational) -> Option<BigRational> {
    (!b.is_zero()).then(|| a / b)
}

pub(super) fn transpose(rows: &[Vec<Cell>], width: usize) -> Vec<Vec<Cell>> {
    (0..width).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect()
}

pub(super) fn truth(holds: bool) -> BigRational {
    scaled(u8::from(holds), 0)
}

pub(crate) fn scaled(digits: impl Into<BigInt>, scale: u32) -> BigRational {
    BigRational::new(digits.into(), BigInt::from(10).pow(scale))
}
