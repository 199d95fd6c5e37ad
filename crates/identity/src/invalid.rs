//! Refusals that are safe to show.

/// A name, address, key, signature or file that is not acceptable. The message gives the remedy,
/// and holds no control characters and no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    /// From any text, which is made [`printable`].
    pub fn new(message: impl AsRef<str>) -> Self {
        Self(printable(message.as_ref()))
    }
}

/// Makes text from a file or a peer safe for a terminal or a log, and bounds its length.
pub fn printable(text: &str) -> String {
    const MAX_BYTES: usize = 4096;
    let mut shown = String::new();
    for c in text.chars() {
        if shown.len() >= MAX_BYTES {
            return shown + "...";
        }
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
