//! The expression language's grammar.

mod tokens;

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};

use self::tokens::{Kind, Token};
use crate::decimal::{Decimal, MAX_DIGITS};
use crate::error::{Checked, Fault, Span, shorten};
use crate::limits::MAX_NESTING;

#[derive(Debug)]
pub(crate) struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
    /// Its place in [`Parsed::shown`].
    pub shown: Span,
}

/// A parsed expression, with its canonical text and its text for display.
#[derive(Debug)]
pub(crate) struct Parsed {
    pub expression: Expression,
    /// The text in its canonical spacing.
    pub canonical: String,
    /// The text on one line, in its author's spacing, and safe to print.
    pub shown: String,
}

#[derive(Debug)]
pub(crate) enum ExpressionKind {
    /// A number that [`Decimal::parse`] accepts. It is kept as text, since `1e1000` is far shorter
    /// than its value.
    Number(String),
    Label(String),
    Name(String),
    Column {
        party: Identifier,
        column: Identifier,
    },
    Negate(Box<Expression>),
    Not(Box<Expression>),
    Power(Box<Expression>, Box<Expression>),
    /// Operators that apply from left to right. They are a list, so that a long sum is not a deep
    /// tree.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    Call(Box<Call>),
    /// Expressions in square brackets: the columns of a `by`, or the breaks of a `cut`.
    List(Vec<Expression>),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub function: Identifier,
    pub arguments: Vec<Expression>,
    pub named: Vec<(Identifier, Expression)>,
}

#[derive(Debug)]
pub(crate) struct Identifier {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Or,
    And,
    Compare(Comparison),
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

/// The name of a party's key, as a column and in `by = key`, unless the job declares that name.
pub(crate) const KEY: &str = "key";

pub(crate) const KEYWORDS: &[&str] = &["and", "or", "not", "all"];

/// Parses `text`, which the file spells as `written` at `span`.
pub(crate) fn parse(
    text: &str,
    written: &str,
    span: Span,
    parties: &BTreeSet<&str>,
) -> Checked<Parsed> {
    let (tokens, shown) = tokens::tokenize(text, written, span, parties)?;
    let mut parser = Parser { tokens: &tokens, next: 0, depth: 0 };
    let expression = parser.expression(0)?;
    if parser.peek().kind != Kind::End {
        return Err(parser.unexpected("an operator"));
    }
    let mut canonical = String::new();
    let mut previous = "(";
    for token in &tokens[..tokens.len() - 1] {
        let glued = matches!(previous, "(" | "[" | ".")
            || matches!(token.text, "." | "," | ")" | "]" | "(");
        canonical.extend([if glued { "" } else { " " }, token.text]);
        previous = token.text;
    }
    Ok(Parsed { expression, canonical, shown })
}

impl Comparison {
    /// Whether it holds of two numbers that are in this `order`.
    pub(crate) fn holds(self, order: Ordering) -> bool {
        match self {
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
            Comparison::Equal => order.is_eq(),
            Comparison::Unequal => order.is_ne(),
        }
    }
}

impl Call {
    /// Its `by` argument, if that is just the name `key`.
    pub(crate) fn by_key(&self) -> Option<&Expression> {
        let (_, by) = self.named.iter().find(|(name, _)| name.text == "by")?;
        matches!(&by.kind, ExpressionKind::Name(name) if name == KEY).then_some(by)
    }
}

impl Expression {
    /// The items of a list. Anything else is a list of itself.
    pub(crate) fn items(&self) -> &[Expression] {
        match &self.kind {
            ExpressionKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Calls `visit` on every use of a `[let]` name, and says whether that is within what a `round`
    /// rounds. If the job `reserves_key`, `by = key` is none.
    pub(crate) fn each_name<'a>(
        &'a self,
        reserves_key: bool,
        visit: &mut impl FnMut(&'a str, Span, bool),
    ) {
        // Parts come in the order of the text, so the end of the rounded text is all that counts.
        let (mut keys, mut rounded_until) = (HashSet::new(), 0);
        self.each_part(&mut |part| match &part.kind {
            ExpressionKind::Call(call) if call.function.text == "round" => {
                let end = call.arguments.first().map_or(0, |argument| argument.shown.end);
                rounded_until = rounded_until.max(end);
            }
            ExpressionKind::Call(call) if reserves_key => {
                keys.extend(call.by_key().map(std::ptr::from_ref));
            }
            ExpressionKind::Name(name) if !keys.contains(&std::ptr::from_ref(part)) => {
                visit(name, part.span, part.shown.start < rounded_until);
            }
            _ => {}
        });
    }

    /// Whether some call in it has a `where` or a `by`, or can split rows by its own arguments.
    /// If the job `reserves_key`, `by = key` does not count.
    pub(crate) fn selects_rows(&self, reserves_key: bool) -> bool {
        let mut found = false;
        self.each_part(&mut |part| {
            if let ExpressionKind::Call(call) = &part.kind {
                let by_key = reserves_key && call.by_key().is_some();
                found |= call.named.len() > usize::from(by_key)
                    || matches!(call.function.text.as_str(), "chisq" | "lm");
            }
        });
        found
    }

    /// Calls `visit` on this expression and on all that it is made of.
    fn each_part<'a>(&'a self, visit: &mut impl FnMut(&'a Expression)) {
        visit(self);
        match &self.kind {
            ExpressionKind::Number(_)
            | ExpressionKind::Label(_)
            | ExpressionKind::Name(_)
            | ExpressionKind::Column { .. } => {}
            ExpressionKind::Negate(inner) | ExpressionKind::Not(inner) => inner.each_part(visit),
            ExpressionKind::Power(base, exponent) => {
                [base, exponent].iter().for_each(|operand| operand.each_part(visit))
            }
            ExpressionKind::Chain(first, rest) => {
                first.each_part(visit);
                rest.iter().for_each(|(_, operand)| operand.each_part(visit));
            }
            ExpressionKind::List(items) => items.iter().for_each(|item| item.each_part(visit)),
            ExpressionKind::Call(call) => {
                let named = call.named.iter().map(|(_, argument)| argument);
                call.arguments.iter().chain(named).for_each(|argument| argument.each_part(visit));
            }
        }
    }
}

const NOT_PRECEDENCE: u8 = 3;
const MINUS_PRECEDENCE: u8 = 7;

/// An operator and how tightly it binds.
fn operator(text: &str) -> Option<(Operator, u8)> {
    Some(match text {
        "or" => (Operator::Or, 1),
        "and" => (Operator::And, 2),
        "<" => (Operator::Compare(Comparison::Less), 4),
        "<=" => (Operator::Compare(Comparison::AtMost), 4),
        ">" => (Operator::Compare(Comparison::Greater), 4),
        ">=" => (Operator::Compare(Comparison::AtLeast), 4),
        "==" => (Operator::Compare(Comparison::Equal), 4),
        "!=" => (Operator::Compare(Comparison::Unequal), 4),
        "+" => (Operator::Add, 5),
        "-" => (Operator::Subtract, 5),
        "*" => (Operator::Multiply, 6),
        "/" => (Operator::Divide, 6),
        _ => return None,
    })
}

struct Parser<'a> {
    /// The last token is [`Kind::End`], which is never consumed.
    tokens: &'a [Token<'a>],
    next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// An expression whose operators all bind more tightly than `above`.
    fn expression(&mut self, above: u8) -> Checked<Expression> {
        let mut first = self.operand()?;
        if self.eat("^") {
            let exponent = self.nested(MINUS_PRECEDENCE)?;
            first = Expression {
                span: first.span.to(exponent.span),
                shown: first.shown.to(exponent.shown),
                kind: ExpressionKind::Power(Box::new(first), Box::new(exponent)),
            };
        }
        let mut rest: Vec<(Operator, Expression)> = Vec::new();
        while let Some((operator, precedence)) =
            operator(self.peek().text).filter(|&(_, precedence)| precedence > above)
        {
            let token = self.take();
            if matches!(
                (operator, rest.last()),
                (Operator::Compare(_), Some((Operator::Compare(_), _)))
            ) {
                return Err(token
                    .span
                    .fault("comparisons do not chain", "write `a < b and b < c`"));
            }
            rest.push((operator, self.expression(precedence)?));
        }
        Ok(match rest.last() {
            Some((_, last)) => Expression {
                span: first.span.to(last.span),
                shown: first.shown.to(last.shown),
                kind: ExpressionKind::Chain(Box::new(first), rest),
            },
            None => first,
        })
    }

    fn nested(&mut self, above: u8) -> Checked<Expression> {
        if self.depth == MAX_NESTING {
            let cause = format!("this expression is nested deeper than the limit of {MAX_NESTING}");
            return Err(self.peek().span.fault(cause, "name its inner parts under [let]"));
        }
        self.depth += 1;
        let inner = self.expression(above);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self) -> Checked<Expression> {
        let token = self.peek();
        let starts_value = matches!(token.text, "(" | "[" | "-" | "+")
            || !matches!(token.kind, Kind::Symbol | Kind::End) && operator(token.text).is_none();
        if !starts_value {
            return Err(self.unexpected("a value"));
        }
        self.take();
        let kind = match (token.kind, token.text) {
            (_, "(") => {
                let inner = self.nested(0)?;
                self.close(")", "`)`")?;
                inner.kind
            }
            (_, "[") => ExpressionKind::List(self.list()?),
            (_, "+") => self.nested(MINUS_PRECEDENCE)?.kind,
            (_, "-") => ExpressionKind::Negate(Box::new(self.nested(MINUS_PRECEDENCE)?)),
            (_, "not") => ExpressionKind::Not(Box::new(self.nested(NOT_PRECEDENCE)?)),
            (Kind::Number, text) => number(text, token.span)?,
            (Kind::Label, text) => {
                ExpressionKind::Label(text[1..text.len() - 1].replace("''", "'"))
            }
            _ if self.eat("(") => ExpressionKind::Call(Box::new(self.call(identifier(token))?)),
            _ if self.eat(".") => match self.peek().kind {
                Kind::Name => ExpressionKind::Column {
                    party: identifier(token),
                    column: identifier(self.take()),
                },
                _ => return Err(self.unexpected("a column's name")),
            },
            (_, text) => ExpressionKind::Name(text.to_owned()),
        };
        let last = &self.tokens[self.next - 1];
        Ok(Expression { kind, span: token.span.to(last.span), shown: token.shown.to(last.shown) })
    }

    fn call(&mut self, function: Identifier) -> Checked<Call> {
        let mut call = Call { function, arguments: Vec::new(), named: Vec::new() };
        while !self.eat(")") {
            if self.peek().kind == Kind::Name && self.tokens[self.next + 1].text == "=" {
                let name = identifier(self.take());
                self.take();
                call.named.push((name, self.nested(0)?));
            } else {
                call.arguments.push(self.nested(0)?);
            }
            if !self.eat(",") {
                self.close(")", "`,` or `)`")?;
                break;
            }
        }
        Ok(call)
    }

    /// The rest of a list, which has at least one item.
    fn list(&mut self) -> Checked<Vec<Expression>> {
        let mut items = vec![self.nested(0)?];
        while self.eat(",") && self.peek().text != "]" {
            items.push(self.nested(0)?);
        }
        self.close("]", "`,` or `]`")?;
        Ok(items)
    }

    fn close(&mut self, bracket: &str, wanted: &str) -> Checked<()> {
        if self.eat(bracket) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let token = self.peek();
        match token.text {
            "" => token.span.fault(
                format!("the expression ends where it needs {wanted}"),
                format!("add {wanted}"),
            ),
            "=" => token.span.fault("`=` does not compare", "write `==`"),
            text => token.span.fault(
                format!("expected {wanted}, found `{}`", shorten(text)),
                format!("put {wanted} here, or remove it"),
            ),
        }
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.tokens[self.next - 1]
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek().text == symbol;
        self.next += usize::from(found);
        found
    }
}

fn identifier(token: Token<'_>) -> Identifier {
    Identifier { text: token.text.to_owned(), span: token.span }
}

fn number(text: &str, span: Span) -> Checked<ExpressionKind> {
    let plain = text.replace('_', "");
    match Decimal::parse(&plain) {
        Some(_) => Ok(ExpressionKind::Number(plain)),
        None => Err(span.fault(
            format!("`{}` is not a number of at most {MAX_DIGITS} digits", shorten(text)),
            "write numbers like 12, 0.5 or 1e6, and products with `*`",
        )),
    }
}
