//! Expression trees, and their text.

use std::fmt;
use std::rc::Rc;

use crate::calendar::iso;

#[derive(Clone)]
pub(crate) enum Expression {
    /// Digits, and how many of them are decimals.
    Number(u128, u32),
    /// Days since 1970-01-01.
    Date(i128),
    Label(String),
    List(Vec<Expression>),
    /// A column of one party, or of all.
    Column(Option<usize>, &'static str),
    /// A column of the group, and the concatenation that it stands for.
    Group(&'static str, Rc<Expression>),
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
pub(crate) const GROUP: &str = "sites";

impl Expression {
    pub(crate) fn signed(digits: i128, scale: u32) -> Expression {
        let number = Expression::Number(digits.unsigned_abs(), scale);
        if digits < 0 { Expression::Prefix("-", number.into()) } else { number }
    }

    pub(crate) fn infix(self, operator: &'static str, right: Expression) -> Expression {
        Expression::Infix(self.into(), operator, right.into())
    }

    pub(crate) fn inside(self, function: &'static str) -> Expression {
        Expression::Call(function, vec![self])
    }

    /// What it takes row by row, which for an aggregate is nothing.
    pub(crate) fn operands(&self) -> Vec<&Expression> {
        match self {
            Expression::Group(_, inner)
            | Expression::Let(_, inner)
            | Expression::Prefix(_, inner)
            | Expression::Power(inner, _) => vec![inner],
            Expression::Infix(left, _, right) => vec![left, right],
            Expression::Call(_, items) | Expression::List(items) => items.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Itself, its operands, theirs, and so on.
    pub(crate) fn parts(&self) -> Vec<&Expression> {
        [self].into_iter().chain(self.operands().into_iter().flat_map(Self::parts)).collect()
    }

    /// The values by key with a `where` that it names row by row.
    pub(crate) fn filtered_by_key(&self) -> Vec<&Expression> {
        let is_filtered =
            |part: &&Expression| matches!(part, Expression::PerKey { filter: Some(_), .. });
        self.parts().into_iter().filter(is_filtered).collect()
    }

    /// The expression itself, or what it names if it is a `[let]` or a group's column.
    pub(crate) fn resolved(&self) -> &Expression {
        match self {
            Expression::Let(_, inner) | Expression::Group(_, inner) => inner.resolved(),
            _ => self,
        }
    }

    /// The items of a list. Anything else is a list of one.
    pub(crate) fn items(&self) -> &[Expression] {
        if let Expression::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub(crate) fn is_category(&self) -> bool {
        match self.resolved() {
            Expression::Column(_, name) => ["team", "grade"].contains(name),
            Expression::Label(_) | Expression::Call("cut" | "year" | "month", _) => true,
            Expression::Call("concat" | "coalesce", parts) => parts[0].is_category(),
            _ => false,
        }
    }

    pub(crate) fn is_date(&self) -> bool {
        match self.resolved() {
            Expression::Date(_) | Expression::Column(_, "day") => true,
            Expression::Infix(left, "+" | "-", right) => left.is_date() != right.is_date(),
            Expression::Call("concat" | "coalesce" | "if", parts) => {
                parts.iter().any(Self::is_date)
            }
            Expression::PerKey { function: "min" | "max", argument, .. } => argument.is_date(),
            Expression::Aggregate {
                function: "min" | "max" | "median" | "quantile",
                arguments,
                ..
            } => arguments[0].is_date(),
            _ => false,
        }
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
            Expression::Number(digits, scale) => f.write_str(&decimal(*digits as i128, *scale)),
            Expression::Date(day) => write!(f, "date('{}')", iso(*day)),
            Expression::List(items) => write!(f, "[{}]", texts(items).join(", ")),
            Expression::Group(name, _) => write!(f, "{GROUP}.{name}"),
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
