//! A result or a plan as one web page, which has no script and loads nothing.
//!
//! `maud` escapes all text, in attributes and in SVG too. Only the style sheet goes in as it is.

mod axis;
mod bars;
mod heat_map;
mod intervals;
mod outline;
mod results;

use std::io::{self, Write};

use hushmath_job::{Job, legible_name};
use hushmath_text::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::outline::Section;
use crate::report::{Origin, Report};

const STYLE: &str = include_str!("style.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

impl Report<'_> {
    /// Writes a page with the results and their charts, and then the `sections` of the job's plan.
    pub fn write_page(&self, out: &mut dyn Write, sections: &[Section]) -> io::Result<()> {
        let job = self.plan.job();
        let (lead, how) = match self.origin {
            Origin::Clear => (
                "Computed in the clear.",
                "Nothing was encrypted, and whoever ran this check had every party's file.",
            ),
            Origin::Trial(_) => (
                "Computed as a trial.",
                "The protocol ran in full, but on one machine that had every party's file and every key.",
            ),
            Origin::Deployment(_) => {
                ("Computed jointly.", "Each party submitted its own file, from its own home.")
            }
        };
        let facts = html! {
            @if let Some(id) = self.origin.id() { (fact("Job id", &html! { code { (id) } })) }
            @if let Some(attendance) = self.attendance() { (fact("Took part", &html! { (attendance) })) }
            (fact("Written", &html! { time datetime=(self.finished_at) { (self.finished_at) } }))
        };
        let body = html! {
            p.origin.caution[matches!(self.origin, Origin::Clear)] { strong { (lead) } " " (how) }
            h2 { "Results" }
            (results::results(self))
            @if let Origin::Clear = self.origin {
                h2 { "Who would learn what" }
                p.note { "This holds for a run under protocol " (job.protocol()) ", and not for this check." }
            } @else {
                h2 { "Who learnt what" }
            }
            (outline::sections(sections))
        };
        out.write_all(
            page(job, printable(job.name()).as_ref(), "report", &facts, &body).0.as_bytes(),
        )
    }
}

/// Writes a page with a job's plan: the sections about `privacy`, and those about `running` it.
pub fn plan_page(
    out: &mut dyn Write,
    job: &Job,
    privacy: &[Section],
    running: &[Section],
) -> io::Result<()> {
    let body = html! {
        h2 { "Who learns what" }
        (outline::sections(privacy))
        h2 { "What it takes" }
        (outline::sections(running))
    };
    out.write_all(page(job, &legible_name(job.name()), "plan", &html! {}, &body).0.as_bytes())
}

fn page(job: &Job, name: &str, kind: &str, facts: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (name) " \u{2013} Hushmath " (kind) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p.kind { "Hushmath " (kind) }
                    h1 { (name) }
                    @if let Some(description) = job.description() {
                        blockquote dir="auto" {
                            @for line in description.lines() { (printable(line)) "\n" }
                        }
                    }
                    dl {
                        (fact("Protocol", &html! { (job.protocol()) }))
                        (fact("Fingerprint", &html! { code { (hex::encode(job.fingerprint())) } }))
                        (facts)
                    }
                }
                main { (body) }
            }
        }
        "\n"
    }
}

fn fact(name: &str, value: &Markup) -> Markup {
    html! { dt { (name) } dd { (value) } }
}
