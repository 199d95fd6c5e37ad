//! Splits an expression into tokens.

use std::collections::BTreeSet;

use crate::error::{Checked, Span};
use crate::legible::legible;
use crate::limits::MAX_MEMBER_NAME_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    Name,
    /// Text in single quotes, in which `''` stands for a quote.
    Label,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// Its place in the text that [`tokenize`] gives for showing.
    pub shown: Span,
}

const SYMBOLS: &[&str] =
    &["<=", ">=", "==", "!=", "<", ">", "=", "+", "-", "*", "/", "^", "(", ")", "[", "]", ",", "."];

/// Returns the tokens of `text`, and the expression on one line for display. `written` is the TOML
/// string as it stands in the file at `span`. The line is made from the tokens, since escapes can
/// make the file say one thing and mean another.
pub(super) fn tokenize<'a>(
    text: &'a str,
    written: &str,
    span: Span,
    parties: &BTreeSet<&str>,
) -> Checked<(Vec<Token<'a>>, String)> {
    let mut locator = Locator { written, whole: span, offset: Some(1) };
    let mut tokens: Vec<Token<'a>> = Vec::new();
    let (mut rest, mut line) = (text.trim_start(), String::new());
    while let Some(first) = rest.chars().next() {
        let found = match first {
            '0'..='9' => Some((Kind::Number, number_length(rest))),
            '.' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                Some((Kind::Number, number_length(rest)))
            }
            '\'' => label_length(rest).map(|length| (Kind::Label, length)),
            _ if first.is_alphabetic() || first == '_' => {
                Some((Kind::Name, name_length(rest, parties)))
            }
            _ if rest.starts_with("**") => None,
            _ => SYMBOLS
                .iter()
                .find(|symbol| rest.starts_with(**symbol))
                .map(|symbol| (Kind::Symbol, symbol.len())),
        };
        let Some((kind, length)) = found else {
            let span = locator.find(&rest[..first.len_utf8()]);
            return Err(unexpected_character(first, span));
        };
        let (text, start) = (&rest[..length], line.len());
        line.push_str(&legible(text));
        let token =
            Token { kind, text, span: locator.find(text), shown: (start..line.len()).into() };
        let mut tails = token.text.match_indices('-').map(|(at, _)| &token.text[at + 1..]);
        if kind == Kind::Name && tails.any(|tail| parties.contains(tail)) {
            let cause = format!("`{}` could be one party or a subtraction", token.text);
            return Err(token.span.fault(
                cause,
                "put spaces around a minus sign, or write the party's name with `_`",
            ));
        }
        tokens.push(token);
        let after = &rest[length..];
        rest = after.trim_start();
        if !rest.is_empty() && rest.len() < after.len() {
            line.push(' ');
        }
    }
    let end = Span { start: span.end.saturating_sub(1), end: span.end };
    tokens.push(Token { kind: Kind::End, text: "", span: end, shown: Span::default() });
    Ok((tokens, line))
}

/// Finds tokens in the file, where escapes and line ends may have moved them.
struct Locator<'a> {
    written: &'a str,
    whole: Span,
    /// Where to search next. It is `None` once a token was spelled with escapes, and the rest then
    /// point at the whole string.
    offset: Option<usize>,
}

impl Locator<'_> {
    fn find(&mut self, token: &str) -> Span {
        let start =
            self.offset.and_then(|offset| Some(offset + self.written.get(offset..)?.find(token)?));
        self.offset = start.map(|start| start + token.len());
        start.map_or(self.whole, |start| {
            (self.whole.start + start..self.whole.start + start + token.len()).into()
        })
    }
}

fn unexpected_character(character: char, span: Span) -> crate::error::Fault {
    let remedy = match character {
        '\'' => {
            return span.fault(
                "this label has no closing quote",
                "write labels as 'label', and a quote in one as ''",
            );
        }
        '*' => return span.fault("`**` is not an operator", "write a power as `x^2`"),
        '"' | '‘' | '’' | '“' | '”' => "write labels in plain single quotes, as in 'label'",
        '&' => "write `and`",
        '|' => "write `or`",
        '!' => "write `not`, or `!=` to compare",
        _ => "the operators are + - * / ^ < <= > >= == != and or not",
    };
    span.fault(format!("`{character}` has no meaning in an expression"), remedy)
}

/// The length of a number's token. It takes in letters too, so that `2x` is one bad number.
fn number_length(text: &str) -> usize {
    let mut previous = ' ';
    text.find(|character: char| {
        let exponent_sign = matches!(character, '+' | '-') && matches!(previous, 'e' | 'E');
        previous = character;
        !(character.is_alphanumeric() || matches!(character, '.' | '_') || exponent_sign)
    })
    .unwrap_or(text.len())
}

fn label_length(text: &str) -> Option<usize> {
    let mut length = 0;
    while text[length..].starts_with('\'') {
        length += 2 + text[length + 1..].find('\'')?;
    }
    Some(length)
}

/// The length of a name's token. A party's name may hold hyphens, which are minus signs everywhere
/// else.
fn name_length(text: &str, parties: &BTreeSet<&str>) -> usize {
    let in_name = |character: char| character.is_alphanumeric() || character == '_';
    let nearby = &text[..text.floor_char_boundary(MAX_MEMBER_NAME_BYTES + 1)];
    match nearby.find(|character| !in_name(character) && character != '-') {
        Some(length) if text[length..].starts_with('.') && parties.contains(&text[..length]) => {
            length
        }
        _ => text.find(|character| !in_name(character)).unwrap_or(text.len()),
    }
}
