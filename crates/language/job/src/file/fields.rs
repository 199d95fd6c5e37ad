//! The kinds of TOML value that only a job file has, and a job file's wording of TOML mistakes.

use hushmath_text::toml_file::{Field, Mistake, MistakeKind, Section, Type};
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use toml::de::DeValue;

use crate::decimal::Decimal;
use crate::error::{Checked, Fault, Span, shorten, suggest};

pub(super) trait SectionExt<'a> {
    /// A field that must be there. The `example` shows the user how to add it.
    fn require(&self, key: &str, example: &str) -> Checked<Field<'a>>;
}

pub(super) trait FieldExt: Sized {
    fn span(self) -> Span;
    fn key_span(self) -> Span;
    fn number(self) -> Checked<Decimal>;
    fn whole(self, least: u64, most: u64) -> Checked<u64>;
    /// What a cell of an input file may hold, which needs no quotes if it is a number or a date.
    fn text_or_number(self) -> Checked<String>;
    fn non_empty_items(self) -> Checked<Vec<Self>>;
}

impl<'a> SectionExt<'a> for Section<'a> {
    fn require(&self, key: &str, example: &str) -> Checked<Field<'a>> {
        self.get(key).ok_or_else(|| {
            Span::from(self.range.clone())
                .fault(format!("`{key}` is missing"), format!("add it, as in: {example}"))
        })
    }
}

impl FieldExt for Field<'_> {
    fn span(self) -> Span {
        self.range().into()
    }

    fn key_span(self) -> Span {
        self.key_range().into()
    }

    fn number(self) -> Checked<Decimal> {
        let number = match self.value() {
            DeValue::Integer(integer) if integer.as_str().len() <= 200 => {
                BigInt::parse_bytes(integer.as_str().as_bytes(), integer.radix())
                    .map(|digits| Decimal::new(digits, 0))
            }
            DeValue::Float(float) => Decimal::parse(float.as_str()),
            _ => None,
        };
        number.ok_or_else(|| mistyped(self.span(), self.key, "a finite number, without quotes"))
    }

    fn whole(self, least: u64, most: u64) -> Checked<u64> {
        let Decimal { digits, scale } = self.number()?;
        let whole = digits.to_u64().filter(|whole| scale == 0 && (least..=most).contains(whole));
        whole.ok_or_else(|| {
            mistyped(self.span(), self.key, &format!("a whole number from {least} to {most}"))
        })
    }

    fn text_or_number(self) -> Checked<String> {
        let number = || self.number().ok().map(|number| number.to_string());
        let date = || self.value().as_datetime().map(ToString::to_string);
        let text = self.text().ok().map(str::to_owned).or_else(number).or_else(date);
        text.ok_or_else(|| mistyped(self.span(), self.key, "text in quotes, or a number"))
    }

    fn non_empty_items(self) -> Checked<Vec<Self>> {
        let items = self.items()?;
        if items.is_empty() { Err(self.wrong_type(Type::Array).into()) } else { Ok(items) }
    }
}

impl From<Mistake> for Fault {
    fn from(mistake: Mistake) -> Self {
        let span = Span::from(mistake.range);
        match mistake.kind {
            MistakeKind::Syntax { message, remedy: None }
                if message.starts_with("invalid date") =>
            {
                span.fault(shorten(&message), "write a day of the calendar like 2024-01-31")
            }
            MistakeKind::Syntax { message, remedy } => span.fault(
                shorten(&message),
                remedy.unwrap_or(
                    "a job file is TOML: text goes in double quotes, and each key stands once",
                ),
            ),
            MistakeKind::Version => span.fault(
                "this release reads job files of version 1",
                "write `version = 1`, or upgrade Hushmath if the file is from a later release",
            ),
            MistakeKind::UnknownKey { key, known } => span.fault(
                format!("unknown key `{}`", shorten(&key)),
                suggest(&key, known.iter().copied()),
            ),
            MistakeKind::WrongType { key, expected } => {
                let wanted = match expected {
                    Type::String => "text in quotes",
                    Type::Boolean => "true or false, without quotes",
                    Type::Array => r#"a list of at least one text, like ["a", "b"]"#,
                    Type::Table => "a table, like { key = value } or a [section]",
                };
                mistyped(span, &key, wanted)
            }
        }
    }
}

fn mistyped(span: Span, key: &str, wanted: &str) -> Fault {
    span.fault(format!("`{}` cannot be this", shorten(key)), format!("it takes {wanted}"))
}
