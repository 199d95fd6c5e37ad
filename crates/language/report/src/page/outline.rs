//! The sections of a plan on a page.

use hushmath_text::printable;
use maud::{Markup, html};

use crate::outline::{Item, Section, Words};

pub(super) fn sections(sections: &[Section]) -> Markup {
    html! {
        div.card.plan {
            @for section in sections.iter().filter(|section| !section.items.is_empty()) {
                section {
                    h3 { (section.title) }
                    div {
                        (list(&section.items))
                        @for note in &section.notes { p { (prose(note)) } }
                    }
                }
            }
        }
    }
}

/// Our own words, with what they have between backticks as code.
pub(super) fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn list(items: &[Item]) -> Markup {
    html! {
        ul {
            @for item in items {
                li {
                    @if !item.subject.is_empty() { code.subject { (printable(&item.subject)) } }
                    // A backtick in a user's text must stay, like any other character.
                    @let text = printable(&item.text);
                    @if item.words == Words::Mixed { (text) } @else { (prose(&text)) }
                    @if !item.details.is_empty() { (list(&item.details)) }
                }
            }
        }
    }
}
