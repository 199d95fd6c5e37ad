//! Random expressions that are well formed by construction.

mod by_key;

use std::rc::Rc;

use rand::prelude::*;

use crate::expression::Expression::{self, Call, Column, Label, Number, Power, Prefix};
use crate::parties::{Parties, pick};

pub(crate) struct Generator<'a> {
    pub random: &'a mut StdRng,
    pub parties: &'a Parties,
    /// Whether values of different parties may be compared.
    pub compares: bool,
    pub lets: Vec<(Setting, Rc<Expression>)>,
    pub family: Option<Family>,
}

/// What some aggregates of a job have in common, so that they subdivide one another.
#[derive(Clone)]
pub(crate) struct Family {
    argument: Expression,
    conditions: [Expression; 2],
    by: Expression,
}

/// Where an expression is to stand.
#[derive(Clone, PartialEq)]
pub(crate) struct Setting {
    frame: Frame,
    /// The parties whose totals it may use.
    sources: Vec<usize>,
}

/// What an expression has a value for.
#[derive(Clone, PartialEq)]
enum Frame {
    Scalar,
    /// Each row of some paired parties.
    Rows(Vec<usize>),
    /// Each row of several parties end to end, with single numbers where there is no party.
    Stack(Vec<Option<usize>>),
    /// Each row of some parties end to end, with the row of its key at some other parties.
    Beside(Vec<usize>, Vec<usize>),
    /// Each row of a party that pairs with others only through `by = key`.
    Unpaired(usize),
    /// Each label of `grade`.
    Grades,
}

const ARITHMETIC: &[&str] = &["+", "-", "*"];
const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];
/// Taking a column apart costs a cell for each row that it may have.
const FEW_ROWS: usize = 6;

impl Setting {
    fn with(&self, frame: Frame) -> Setting {
        Setting { frame, sources: self.sources.clone() }
    }
}

impl Generator<'_> {
    pub(crate) fn output(&mut self) -> Expression {
        let everyone = Setting { frame: Frame::Scalar, sources: self.everyone() };
        if self.parties.min_count > 1 && self.roll(2) == 0 {
            return self.family_member(&everyone);
        }
        if self.parties.by_key {
            return self.aggregated_output(&everyone);
        }
        let setting = match self.roll(4) {
            0 => self.rows(&everyone),
            1 => everyone.with(Frame::Grades),
            _ => everyone.clone(),
        };
        let size = self.random.random_range(1..=3);
        match self.roll(20) {
            0..6 => self.secret(&setting, size),
            6 => self.condition(&setting, size),
            7..10 => self.finished(&setting, size - 1),
            10 => self.irrational(&everyone),
            11 => {
                let by = self.pick(&[None, None, None, Some("team")]);
                let fit = self.aggregate("linreg", &everyone, by, 0);
                if self.roll(3) == 0 { fit.infix("*", self.secret(&everyone, 0)) } else { fit }
            }
            12 | 13 => {
                let functions = ["sum", "count", "mean", "var", "dot", "min", "max", "argmax"];
                let function = self.pick(&functions);
                self.aggregate(function, &everyone, Some("team"), size - 1)
            }
            14 | 15 => self.matrix(&everyone),
            16 | 17 => {
                let function = self.pick(&["median", "quantile"]);
                let by = self.pick(&[None, None, Some("team")]);
                self.aggregate(function, &everyone, by, size - 1)
            }
            _ => self.about_missing_cells(&everyone, size),
        }
    }

    /// An aggregate of the job's [`Family`], with some of its conditions and perhaps its `by`.
    /// The first is over all rows.
    fn family_member(&mut self, totals: &Setting) -> Expression {
        let is_first = self.family.is_none();
        while self.family.is_none() {
            let totals = self.comparable(totals);
            let rows = Setting { sources: vec![], ..self.rows(&totals) };
            self.family = self.has_columns(&rows).then(|| Family {
                argument: self.leaf(&rows, 0),
                conditions: [self.condition(&rows, 0), self.logic(&rows, 1)],
                by: self.column(&rows, "team"),
            });
        }
        let Family { argument, mut conditions, by } = self.family.clone().unwrap();
        conditions.shuffle(self.random);
        let conditions =
            conditions.into_iter().take(if is_first { 0 } else { self.pick(&[0, 0, 1, 1, 2]) });
        Expression::Aggregate {
            function: self.pick(&["count", "sum", "sum", "mean", "var", "stddev"]),
            arguments: vec![argument],
            filter: conditions.reduce(|all, next| all.infix("and", next)).map(Rc::new),
            by: (!is_first && self.roll(3) != 0).then(|| by.into()),
        }
    }

    /// A use of `and`, `or` and `if` on columns that often have missing cells.
    fn about_missing_cells(&mut self, totals: &Setting, size: u32) -> Expression {
        let rows = self.rows(totals);
        let (condition, x) = (self.logic(&rows, size), self.leaf(&rows, 0));
        let (argument, filter) = match self.roll(5) {
            0 if self.parties.by_key => (condition, None),
            0 => return condition,
            1 => (condition.infix("*", x), None),
            2 => {
                let mut branches = vec![x, self.literal()];
                branches.shuffle(self.random);
                (Call("if", [vec![condition], branches].concat()), None)
            }
            _ => (x, Some(condition.into())),
        };
        let function = self.pick(&["sum", "sum", "count", "mean"]);
        let by = self.has_columns(&rows) && self.roll(4) == 0;
        let by = by.then(|| self.column(&rows, "grade").into());
        Expression::Aggregate { function, arguments: vec![argument], filter, by }
    }

    fn logic(&mut self, setting: &Setting, size: u32) -> Expression {
        let Some(less) = size.checked_sub(1) else {
            let is_flag = self.has_columns(setting) && self.roll(2) == 0;
            return if is_flag { self.column(setting, "flag") } else { self.condition(setting, 0) };
        };
        let sizes = [less, less / 2, 0];
        let [first, second, third] = sizes.map(|size| self.logic(setting, size));
        match self.roll(6) {
            0 => Call("if", vec![second, first, third]),
            1 => Prefix("not", first.infix(self.pick(&["and", "or"]), second).into()),
            _ => first.infix(self.pick(&["and", "or"]), second),
        }
    }

    fn secret(&mut self, setting: &Setting, size: u32) -> Expression {
        let known: Vec<_> = (0..self.lets.len()).filter(|&i| self.lets[i].0 == *setting).collect();
        if !known.is_empty() && self.roll(6) == 0 {
            let index = self.pick(&known);
            return Expression::Let(index, Rc::clone(&self.lets[index].1));
        }
        let Some(less) = size.checked_sub(1) else { return self.leaf(setting, 0) };
        let expression = match self.roll(if self.parties.by_key { 22 } else { 16 }) {
            16.. => self.about_presence(setting, less),
            0..7 => {
                let [left, right] = self.pair(setting, less);
                left.infix(self.pick(ARITHMETIC), right)
            }
            7 => Prefix("-", self.secret(setting, less).into()),
            8 => Power(self.secret(setting, less).into(), self.pick(&[0, 1, 2, 2, 3])),
            9 => {
                let setting = self.comparable(setting);
                self.secret(&setting, less).inside("abs")
            }
            10 => {
                let ([then, otherwise], condition) =
                    (self.pair(setting, less), self.condition(setting, less));
                Call("if", vec![condition, then, otherwise])
            }
            11 => self.condition(setting, less),
            12 => Call("poly", vec![self.coefficients(setting), self.secret(setting, 0)]),
            _ => self.leaf(setting, less),
        };
        if self.roll(8) != 0 {
            return expression;
        }
        let shared = Rc::new(expression);
        self.lets.push((setting.clone(), Rc::clone(&shared)));
        Expression::Let(self.lets.len() - 1, shared)
    }

    /// Two operands, of which one may be a single number.
    fn pair(&mut self, setting: &Setting, size: u32) -> [Expression; 2] {
        let other = match self.roll(6) {
            0 => self.literal(),
            1 => self.secret(&setting.with(Frame::Scalar), size.saturating_sub(1)),
            _ => self.secret(setting, size),
        };
        let mut pair = [self.secret(setting, size), other];
        pair.shuffle(self.random);
        pair
    }

    fn leaf(&mut self, setting: &Setting, size: u32) -> Expression {
        let functions =
            ["sum", "sum", "sum", "count", "dot", "min", "max", "argmin", "argmax", "median"];
        let (function, name) = (self.pick(&functions), self.pick(&["x", "x", "y", "y", "flag"]));
        // A row's number would tell which keys matched.
        let function =
            if self.parties.by_key { function.trim_start_matches("arg") } else { function };
        match &setting.frame {
            Frame::Scalar if setting.sources.is_empty() => self.literal(),
            Frame::Scalar => self.aggregate(function, setting, None, size),
            Frame::Grades => self.aggregate(function, setting, Some("grade"), size),
            Frame::Rows(_) | Frame::Beside(..) | Frame::Unpaired(_) => self.column(setting, name),
            Frame::Stack(_) if self.parties.by_key => self.column(setting, name),
            Frame::Stack(parts) if !parts.contains(&None) && self.roll(2) == 0 => {
                self.column(setting, name)
            }
            Frame::Stack(parts) => {
                let part = |part: &Option<usize>| {
                    let Some(party) = *part else {
                        return self.secret(&setting.with(Frame::Scalar), 0);
                    };
                    let (own, paired) = (Column(Some(party), name), self.paired(setting));
                    if !paired.contains(&party) || self.roll(3) != 0 {
                        return own;
                    }
                    own.infix(self.pick(ARITHMETIC), Column(Some(self.pick(&paired)), "y"))
                };
                Call("concat", parts.iter().map(part).collect())
            }
        }
    }

    /// For a category, [`Self::has_columns`] must hold.
    fn column(&mut self, setting: &Setting, name: &'static str) -> Expression {
        let (all, is_category) = (self.parties, ["team", "grade"].contains(&name));
        let is_plain = |party: &usize| !all.pairs_per_key(*party);
        match &setting.frame {
            Frame::Rows(parties) => {
                let holders =
                    parties.iter().copied().filter(|party| !is_category || is_plain(party));
                let party = self.pick(&holders.collect::<Vec<_>>());
                self.pairing_column(party, name)
            }
            Frame::Stack(parts) => {
                let parts: Vec<usize> = parts.iter().copied().flatten().collect();
                if parts == self.everyone() && parts.iter().all(is_plain) {
                    return Column(None, name);
                }
                Call(
                    "concat",
                    parts.iter().map(|&party| self.pairing_column(party, name)).collect(),
                )
            }
            Frame::Beside(members, others) => {
                let mut sides = sides(members, others).map(|frame| setting.with(frame)).to_vec();
                sides.retain(|side| !is_category || self.has_columns(side));
                let side = self.pick(&sides);
                self.column(&side, name)
            }
            &Frame::Unpaired(party) => Column(Some(party), name),
            Frame::Scalar | Frame::Grades => unreachable!("these have no columns"),
        }
    }

    fn literal(&mut self) -> Expression {
        let (digits, scale) =
            self.pick(&[(0, 0), (1, 0), (1, 0), (2, 0), (3, 0), (100, 0), (5, 1), (250, 2)]);
        if self.roll(4) == 0 {
            Prefix("-", Number(digits, scale).into())
        } else {
            Number(digits, scale)
        }
    }

    fn condition(&mut self, setting: &Setting, size: u32) -> Expression {
        let (less, equality) = (size.saturating_sub(1), self.pick(&["==", "!="]));
        match self.roll(if self.parties.by_key { 14 } else { 10 }) {
            10.. => self.presence(setting, less),
            0 if size > 0 => Prefix("not", self.condition(setting, less).into()),
            1 | 2 if size > 0 => {
                let operator = self.pick(&["and", "or"]);
                self.condition(setting, less).infix(operator, self.condition(setting, less))
            }
            3 if self.has_columns(setting) => self.column(setting, "flag"),
            4 if self.has_columns(setting) => {
                self.column(setting, "team").infix(equality, self.column(setting, "grade"))
            }
            5 if self.has_columns(setting) => {
                let labels = self.parties.list[0].column("grade").labels.clone();
                self.column(setting, "grade").infix(equality, Label(self.pick(&labels)))
            }
            _ => {
                let setting = self.comparable(setting);
                let [left, right] = self.pair(&setting, less);
                left.infix(self.pick(COMPARISONS), right)
            }
        }
    }

    fn aggregate(
        &mut self,
        function: &'static str,
        setting: &Setting,
        by: Option<&'static str>,
        size: u32,
    ) -> Expression {
        let totals = setting.with(Frame::Scalar);
        let ranks = ["min", "max", "argmin", "argmax", "median", "quantile"].contains(&function);
        let totals = if ranks { self.comparable(&totals) } else { totals };
        let mut rows = self.rows(&totals);
        while by.is_some() && !self.has_columns(&rows) {
            rows = self.rows(&totals);
        }
        if by.is_none() && size > 0 && self.roll(6) == 0 {
            rows = totals.with(Frame::Grades);
        }
        let count = match function {
            "dot" | "cov" | "corr" => 2,
            "linreg" => self.random.random_range(2..=3),
            _ => 1,
        };
        let less = size.saturating_sub(1);
        let mut arguments = match function {
            "count" if self.has_columns(&rows) && self.roll(3) == 0 => {
                vec![self.column(&rows, "team")]
            }
            _ => (0..count)
                .map(|index| self.secret(&rows, if index == 0 { size } else { less }))
                .collect(),
        };
        if function == "quantile" {
            let (digits, scale) = self.pick(&[(0, 0), (1, 0), (25, 2), (9, 1), (333, 3)]);
            arguments.push(Number(digits, scale));
        }
        let filter = (self.roll(if size > 0 { 3 } else { 8 }) == 0).then(|| {
            // A comparison's operands are aggregates in turn, so the smallest filters have none.
            let setting =
                if size > 0 { rows.clone() } else { Setting { sources: vec![], ..rows.clone() } };
            self.condition(&setting, less).into()
        });
        let by = by.map(|name| self.column(&rows, name).into());
        Expression::Aggregate { function, arguments, filter, by }
    }

    /// A fraction that the receiver works out.
    fn finished(&mut self, setting: &Setting, size: u32) -> Expression {
        let Some(less) = size.checked_sub(1) else {
            let function = self.pick(&["mean", "mean", "var", "cov"]);
            return match setting.frame {
                Frame::Scalar if self.roll(3) != 0 => self.aggregate(function, setting, None, 1),
                Frame::Grades if self.roll(3) != 0 => {
                    self.aggregate(function, setting, Some("grade"), 1)
                }
                _ => {
                    let [left, right] = self.pair(setting, 1);
                    left.infix("/", right)
                }
            };
        };
        let (first, totals) = (self.finished(setting, less), setting.with(Frame::Scalar));
        match self.roll(8) {
            0 => Power(first.into(), self.pick(&[0, 2, 3])),
            1 => Prefix("-", first.inside("abs").into()),
            2 => Call("poly", vec![self.coefficients(&totals), first]),
            3 => {
                let mut holds = first.infix(self.pick(COMPARISONS), self.literal());
                if self.roll(2) == 0 {
                    let other = self.finished(setting, 0).infix(">", self.finished(setting, 0));
                    holds = Prefix("not", holds.into()).infix(self.pick(&["and", "or"]), other);
                }
                Call("if", vec![holds, self.finished(setting, 0), self.literal()])
            }
            roll => {
                let second =
                    if roll < 6 { self.secret(&totals, 0) } else { self.finished(setting, less) };
                let mut pair = [first, second];
                pair.shuffle(self.random);
                let [left, right] = pair;
                left.infix(self.pick(&["+", "-", "*", "/"]), right)
            }
        }
    }

    /// Roots come last, since the direct evaluation only approximates them.
    fn irrational(&mut self, totals: &Setting) -> Expression {
        let by = self.pick(&[None, None, Some("grade")]);
        let [first, second] = [by, None].map(|by| match self.roll(4) {
            0 => self.aggregate("stddev", totals, by, 1),
            1 => self.aggregate("corr", totals, by, 1),
            2 => self.secret(totals, 1).inside("sqrt"),
            _ => self.finished(totals, 0).inside("sqrt"),
        });
        match self.roll(6) {
            0 => first.inside("sqrt"),
            1..3 => first.infix(self.pick(&["+", "-", "*", "/"]), second),
            _ => first,
        }
    }

    fn coefficients(&mut self, setting: &Setting) -> Expression {
        match self.short_party(setting, 4) {
            Some(party) if self.roll(2) == 0 => Column(Some(party), "x"),
            _ => {
                let length = self.random.random_range(1..=3);
                self.list(setting, length)
            }
        }
    }

    fn matrix(&mut self, totals: &Setting) -> Expression {
        let matmul = |left, right| Call("matmul", vec![left, right]);
        let (rows, width) = (self.rows(totals), self.random.random_range(1..=3));
        let short = self.short_party(totals, FEW_ROWS);
        let short = short
            .map(|party| (self.parties.list[party].rows, totals.with(Frame::Rows(vec![party]))));
        let mut base = self.columns(&rows, width);
        let matrix = match (self.roll(9), short) {
            (0, _) => base.infix(self.pick(ARITHMETIC), self.columns(&rows, width)),
            (1, _) => base.infix(self.pick(&["+", "*", "/"]), self.secret(&rows, 0)),
            (2, _) => {
                let right = self.comparable(&rows);
                let right =
                    if self.roll(2) == 0 { self.secret(&right, 0) } else { self.columns(&rows, 2) };
                matmul(base.inside("transpose"), right)
            }
            (3, Some((height @ 1.., short))) => {
                matmul(self.columns(&rows, height), self.columns(&short, width))
            }
            (4, Some((height @ 1.., short))) => {
                let (left, right) = (self.columns(&short, width), self.columns(&rows, height));
                matmul(left.inside("transpose"), right.inside("transpose"))
            }
            (5, Some((height @ 1.., short))) => {
                matmul(self.columns(&short, width).inside("transpose"), self.list(totals, height))
            }
            (6 | 7, Some((_, short))) => {
                // How wide this is depends on the data.
                base = matmul(base, self.columns(&short, width).inside("transpose"));
                if self.roll(2) == 0 {
                    base = base.infix(self.pick(ARITHMETIC), self.secret(totals, 0));
                }
                if self.roll(3) == 0 { matmul(base, self.secret(&short, 0)) } else { base }
            }
            _ => matmul(base, self.list(totals, width)),
        };
        match self.roll(6) {
            0 => matrix.inside("transpose"),
            1 => matrix.inside("transpose").infix(self.pick(ARITHMETIC), self.literal()),
            _ => matrix,
        }
    }

    /// Whether a product's entry is missing is a comparison, so the columns are comparable ones.
    fn columns(&mut self, rows: &Setting, count: usize) -> Expression {
        let column = |_| {
            let (rows, size) = (self.comparable(rows), self.roll(4) / 3);
            self.secret(&rows, size)
        };
        Call("matrix", (0..count).map(column).collect())
    }

    fn list(&mut self, setting: &Setting, length: usize) -> Expression {
        let totals = setting.with(Frame::Scalar);
        let entry = |_| if self.roll(3) == 0 { self.secret(&totals, 0) } else { self.literal() };
        Call("concat", (0..length).map(entry).collect())
    }

    /// Rows from the setting's sources, of which there is one at least.
    fn rows(&mut self, setting: &Setting) -> Setting {
        if self.parties.by_key {
            return self.keyed_rows(setting);
        }
        let (sources, paired) = (&setting.sources, self.paired(setting));
        setting.with(match self.roll(8) {
            0..4 if !paired.is_empty() => Frame::Rows(paired),
            0..5 => Frame::Rows(vec![self.pick(sources)]),
            5 | 6 => Frame::Stack(sources.iter().copied().map(Some).collect()),
            _ => {
                let part = |_| (self.roll(4) != 0).then(|| self.pick(sources));
                Frame::Stack((0..3).map(part).collect())
            }
        })
    }

    /// As much of the setting as the protocol can compare.
    fn comparable(&mut self, setting: &Setting) -> Setting {
        match &setting.frame {
            _ if self.compares => setting.clone(),
            Frame::Rows(parties) => {
                let party = self.pick(parties);
                let sources = setting.sources.iter().copied().filter(|&other| other == party);
                Setting { frame: Frame::Rows(vec![party]), sources: sources.collect() }
            }
            Frame::Beside(members, others) => {
                let side = self.pick(&sides(members, others));
                self.comparable(&setting.with(side))
            }
            Frame::Stack(_) => Setting { frame: setting.frame.clone(), sources: Vec::new() },
            frame => {
                let sources = setting.sources.choose(self.random).into_iter().copied().collect();
                Setting { frame: frame.clone(), sources }
            }
        }
    }

    /// Whether each of its values is a row of some party's table, with that row's categories.
    fn has_columns(&self, setting: &Setting) -> bool {
        let is_plain = |party: usize| !self.parties.pairs_per_key(party);
        match &setting.frame {
            Frame::Rows(parties) => parties.iter().copied().any(is_plain),
            Frame::Stack(parts) => parts.iter().all(|part| part.is_some_and(is_plain)),
            Frame::Beside(members, others) => {
                sides(members, others).into_iter().any(|side| self.has_columns(&setting.with(side)))
            }
            Frame::Unpaired(_) => true,
            Frame::Scalar | Frame::Grades => false,
        }
    }

    fn short_party(&mut self, setting: &Setting, most: usize) -> Option<usize> {
        let short =
            |party: &usize| !self.parties.by_key && self.parties.list[*party].max_rows <= most;
        setting.sources.iter().copied().filter(short).choose(self.random)
    }

    fn paired(&self, setting: &Setting) -> Vec<usize> {
        self.parties
            .paired
            .iter()
            .copied()
            .filter(|party| setting.sources.contains(party))
            .collect()
    }

    fn everyone(&self) -> Vec<usize> {
        (0..self.parties.list.len()).collect()
    }

    fn roll(&mut self, sides: u32) -> u32 {
        self.random.random_range(0..sides)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }
}

/// The two sides of a [`Frame::Beside`].
fn sides(members: &[usize], others: &[usize]) -> [Frame; 2] {
    [Frame::Stack(members.iter().copied().map(Some).collect()), Frame::Rows(others.to_vec())]
}
