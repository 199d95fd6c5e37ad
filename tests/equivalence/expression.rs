//! Expression trees, and their text.

use std::fmt;
use std::rc::Rc;

#[derive(Clone)]
pub(crate) enum Expression {
    /// Digits, and how many of them are decimals.
    Number(u32, u32),
    Label(&'static str),
    /// A column of one party, or of all.
    Column(Option<usize>, &'static str),
    Let(usize, Rc<Expression>),
    Prefix(&'static str, Rc<Expression>),
    Infix(Rc<Expression>, &'static str, Rc<Expression>),
    Power(Rc<Expression>, u32),
    Call(&'static str, Vec<Expression>),
    Aggregate {
        function: &'static str,
        arguments: Vec<Expression>,
        filter: Option<Rc<Expression>>,
        by: Option<Rc<Expression>>,
    },
    /// An aggregate of one party's rows, with `by = key`.
    PerKey {
        party: usize,
        function: &'static str,
        argument: Rc<Expression>,
        filter: Option<Rc<Expression>>,
    },
}

pub(crate) const PARTIES: [&str; 4] = ["north", "east", "south-2", "west"];

impl Expression {
    pub(crate) fn infix(self, operator: &'static str, right: Expression) -> Expression {
        Expression::Infix(self.into(), operator, right.into())
    }

    pub(crate) fn inside(self, function: &'static str) -> Expression {
        Expression::Call(function, vec![self])
    }

    /// The values by key with a `where` that it names row by row.
    pub(crate) fn filtered_by_key(&self) -> Vec<&Expression> {
        match self {
            Expression::PerKey { filter: Some(_), .. } => vec![self],
            Expression::Let(_, inner)
            | Expression::Prefix(_, inner)
            | Expression::Power(inner, _) => inner.filtered_by_key(),
            Expression::Infix(left, _, right) => {
                [left.filtered_by_key(), right.filtered_by_key()].concat()
            }
            Expression::Call(_, arguments) => {
                arguments.iter().flat_map(Self::filtered_by_key).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The expression itself, or what it names if it is a `[let]`.
    pub(crate) fn resolved(&self) -> &Expression {
        if let Expression::Let(_, inner) = self { inner.resolved() } else { self }
    }

    fn binds(&self) -> u8 {
        match self {
            Expression::Infix(_, "or", _) => 1,
            Expression::Infix(_, "and", _) => 2,
            Expression::Prefix("not", _) => 3,
            Expression::Infix(_, "+" | "-", _) => COMPARISON + 1,
            Expression::Infix(_, "*" | "/", _) => COMPARISON + 2,
            Expression::Infix(..) => COMPARISON,
            Expression::Prefix(..) => 7,
            Expression::Power(..) => 8,
            _ => 9,
        }
    }

    /// Writes brackets only where they are needed, so that the parser's precedence is tested too.
    fn operand(&self, least: u8) -> String {
        if self.binds() < least { format!("({self})") } else { self.to_string() }
    }
}

const COMPARISON: u8 = 4;

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binds = self.binds();
        let texts = |arguments: &[Expression]| -> Vec<String> {
            arguments.iter().map(Expression::to_string).collect()
        };
        match self {
            Expression::Number(digits, scale) => f.write_str(&decimal((*digits).into(), *scale)),
            Expression::Label(label) => write!(f, "'{}'", label.replace('\'', "''")),
            Expression::Column(party, name) => {
                write!(f, "{}.{name}", party.map_or("all", |party| PARTIES[party]))
            }
            Expression::Let(index, _) => write!(f, "v{index}"),
            Expression::Prefix(operator, inner) => write!(f, "{operator} {}", inner.operand(binds)),
            Expression::Infix(left, operator, right) => {
                let left = left.operand(binds + u8::from(binds == COMPARISON));
                write!(f, "{left} {operator} {}", right.operand(binds + 1))
            }
            Expression::Power(base, exponent) => {
                write!(f, "{}^{exponent}", base.operand(binds + 1))
            }
            Expression::Call(function, arguments) => {
                write!(f, "{function}({})", texts(arguments).join(", "))
            }
            Expression::Aggregate { function, arguments, filter, by } => {
                let mut arguments = texts(arguments);
                arguments.extend(filter.iter().map(|filter| format!("where = {filter}")));
                arguments.extend(by.iter().map(|by| format!("by = {by}")));
                write!(f, "{function}({})", arguments.join(", "))
            }
            Expression::PerKey { function, argument, filter, .. } => {
                let filter = filter.as_ref().map(|filter| format!(", where = {filter}"));
                write!(f, "{function}({argument}{}, by = key)", filter.unwrap_or_default())
            }
        }
    }
}

pub(crate) fn decimal(digits: i128, scale: u32) -> String {
    let mut text = format!("{:01$}", digits.unsigned_abs(), scale as usize + 1);
    if scale > 0 {
        text.insert(text.len() - scale as usize, '.');
    }
    if digits < 0 { format!("-{text}") } else { text }
}
