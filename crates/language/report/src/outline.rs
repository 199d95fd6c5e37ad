//! Words in sections and lists, which a terminal and a page show alike.
//!
//! No text from a job file may pass for a line of ours. So on a terminal a line with a header, a label
//! or a freely chosen name is never wrapped, and every line of a description is behind a bar.

use std::io::{self, Write};

use hushmath_text::printable;

/// A list under a title.
#[derive(Clone, Debug)]
pub struct Section {
    pub(crate) title: String,
    pub(crate) items: Vec<Item>,
    /// Sentences of ours that follow the list.
    pub(crate) notes: Vec<&'static str>,
}

/// An entry of a list.
#[derive(Clone, Debug)]
pub struct Item {
    /// What the entry is about, such as a name or an expression. A page sets it apart.
    pub(crate) subject: String,
    /// The rest of the line.
    pub(crate) text: String,
    pub(crate) words: Words,
    pub(crate) details: Vec<Item>,
}

/// Whose words an item's text has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Words {
    /// Ours alone, so it may be wrapped.
    Ours,
    /// Ours, around an expression in backticks.
    Quoting,
    /// A user's, anywhere in it.
    Mixed,
}

impl Section {
    /// A section that is left out if it has no items.
    pub fn new(title: impl Into<String>, items: impl IntoIterator<Item = Item>) -> Self {
        Section { title: title.into(), items: items.into_iter().collect(), notes: Vec::new() }
    }

    /// Writes it for a terminal, after an empty line.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.items.is_empty() {
            return Ok(());
        }
        writeln!(out, "\n{}", self.title)?;
        self.items.iter().try_for_each(|item| item.write(out, "  - "))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "  {note}"))
    }
}

impl Item {
    /// Our own words, with no text of a user's but the names of members.
    pub fn prose(text: impl Into<String>) -> Self {
        Item { words: Words::Ours, ..Item::line(text) }
    }

    /// A line that may have a user's text.
    pub fn line(text: impl Into<String>) -> Self {
        Item { subject: String::new(), text: text.into(), words: Words::Mixed, details: Vec::new() }
    }

    /// A line of ours that quotes an expression in backticks.
    pub(crate) fn quoting(text: String) -> Self {
        // With more backticks than those two, some may be a user's.
        let words = if text.matches('`').count() == 2 { Words::Quoting } else { Words::Mixed };
        Item { words, ..Item::line(text) }
    }

    /// Starts the line with what it is about.
    #[must_use]
    pub fn about(self, subject: impl Into<String>) -> Self {
        Item { subject: subject.into(), ..self }
    }

    /// Adds lines under it.
    #[must_use]
    pub fn with(mut self, details: impl IntoIterator<Item = Item>) -> Self {
        self.details.extend(details);
        self
    }

    fn write(&self, out: &mut dyn Write, lead: &str) -> io::Result<()> {
        let line = format!("{}{}", printable(&self.subject), printable(&self.text));
        match self.words {
            Words::Ours => writeln!(out, "{}", paragraph(lead, &line))?,
            Words::Quoting | Words::Mixed => writeln!(out, "{lead}{line}")?,
        }
        let lead = " ".repeat(lead.trim_end_matches("- ").len() + 4);
        self.details.iter().try_for_each(|detail| detail.write(out, &lead))
    }
}

/// `text` in lines of a readable length, the first after `lead` and the others under it.
pub fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(textwrap::core::display_width(lead));
    let options = textwrap::Options::new(96)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options.initial_indent(lead).subsequent_indent(&indent))
}

/// Somebody else's prose, with a bar before every line. The lines fit a narrow terminal, which would
/// otherwise start one of its own without the bar.
pub(crate) fn quotation(text: &str) -> String {
    const BAR: &str = "  | ";
    let options = textwrap::Options::new(78).initial_indent(BAR).subsequent_indent(BAR);
    textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}
