//! Drafts a section for each party, or one group for the parties whose samples have the same columns.

use std::collections::{BTreeSet, HashMap};

use hushmath_table::{Content, MAX_CELLS, Survey, SurveyColumn, SurveyKeys, fold};
use hushmath_text::printable;

use super::columns::{Columns, generous_power_of_ten};
use super::{ColumnName, is_identifier};
use crate::Error;
use crate::error::shorten;
use crate::file::canonical::{declaration, key, list, toml_string};

/// One party's sample.
pub(super) struct Sample<'a> {
    pub party: &'a str,
    pub survey: &'a Survey,
    /// The name of each of the survey's columns.
    pub names: Vec<ColumnName>,
    /// The column that it is joined on, if any.
    pub joined_on: Option<(&'a SurveyColumn, &'a SurveyKeys)>,
}

/// A party, or a group of several.
pub(super) struct Section<'a> {
    pub name: String,
    pub members: Vec<Sample<'a>>,
}

/// Gathers samples into sections, in the order of their first members.
pub(super) fn gather(samples: Vec<Sample<'_>>) -> Vec<Section<'_>> {
    let parties: BTreeSet<&str> = samples.iter().map(|sample| sample.party).collect();
    let (mut sections, mut by_shape) = (Vec::new(), HashMap::new());
    for sample in samples {
        let index = *by_shape.entry(sample.shape()).or_insert_with(|| {
            sections.push(Section { name: sample.party.to_owned(), members: Vec::new() });
            sections.len() - 1
        });
        sections[index].members.push(sample);
    }
    let names = std::iter::once("group".to_owned()).chain((2u32..).map(|n| format!("group_{n}")));
    let unused = names.filter(|name| !parties.contains(name.as_str()));
    for (group, name) in sections.iter_mut().filter(|section| section.is_group()).zip(unused) {
        group.name = name;
    }
    sections
}

impl Sample<'_> {
    /// The columns that have a name in the job.
    fn declared(&self) -> impl Iterator<Item = (&SurveyColumn, &str)> {
        let names = self.names.iter().map(|name| name.as_deref().ok());
        self.survey.columns.iter().zip(names).filter_map(|(column, name)| Some((column, name?)))
    }

    /// What must be equal for one declaration to read two samples: names, headers and the key's header.
    fn shape(&self) -> (BTreeSet<(String, String)>, Option<String>) {
        let columns = self.declared().map(|(column, name)| (name.to_owned(), fold(&column.header)));
        (columns.collect(), self.joined_on.map(|(column, _)| fold(&column.header)))
    }
}

impl Section<'_> {
    pub(super) fn is_group(&self) -> bool {
        self.members.len() > 1
    }

    pub(super) fn is_joined(&self) -> bool {
        self.members[0].joined_on.is_some()
    }

    /// The names of its columns in the job.
    pub(super) fn columns(&self) -> impl Iterator<Item = &str> {
        self.members[0].declared().map(|(_, name)| name)
    }

    /// Whether it is joined on a key that has several rows in some sample.
    pub(super) fn repeats_keys(&self) -> bool {
        self.most(|keys| keys.most_rows) > 1
    }

    pub(super) fn lines(&self, columns: &Columns) -> Result<Vec<String>, Error> {
        let first = &self.members[0];
        let declare = |(sample, name): (&SurveyColumn, &str)| {
            let mut fields = declaration(&columns.declared(name));
            if fold(&sample.header) != fold(name) {
                fields += &format!(", header = {}", toml_string(&sample.header));
            }
            if let Some(format) = self.date_format(name) {
                fields += &format!(", format = {}", toml_string(format));
            }
            format!("columns.{} = {{ {fields} }}", key(name))
        };
        let declared: Vec<String> = first.declared().map(declare).collect();
        let skipped = self.skipped();
        if declared.is_empty() {
            return Err(Error(format!(
                "the sample of `{}` has no column of numbers, dates or repeated labels ({}); give a fuller sample",
                first.party,
                shorten(&skipped.join("; "))
            )));
        }

        let mut lines = self.heading();
        lines.extend(self.limits(declared.len() as u64));
        lines.extend(self.key_line());
        lines.extend(declared);
        lines.extend(skipped.iter().map(|skipped| format!("# Left out {skipped}")));
        Ok(lines)
    }

    fn heading(&self) -> Vec<String> {
        let name = &self.name;
        if !self.is_group() {
            return vec![format!("\n[parties.{name}]")];
        }
        let members: Vec<_> = self.members.iter().map(|member| member.party.to_owned()).collect();
        vec![
            format!("\n[groups.{name}]  # `{name}.x` is the column x of its members, end to end"),
            format!("members = {}", list(&members)),
        ]
    }

    fn limits(&self, width: u64) -> Vec<String> {
        let generous =
            |count: u64| generous_power_of_ten(&count.into()).try_into().unwrap_or(MAX_CELLS);
        let rows = self.members.iter().map(|member| member.survey.rows).fold(50, u64::max);
        let max_rows = generous(rows).min(MAX_CELLS / width);
        let mut lines = vec![format!("max_rows = {max_rows}")];
        if self.repeats_keys() {
            let (keys, rows) = (self.most(|keys| keys.distinct), self.most(|keys| keys.most_rows));
            lines.push(format!("max_keys = {}", generous(keys.max(50)).min(max_rows)));
            lines.push(format!("rows_per_key = {}", generous(rows).min(max_rows)));
        }
        lines
    }

    /// The key that it is joined on, or else a comment with a column that could be every member's key.
    fn key_line(&self) -> Option<String> {
        let line =
            |column: &SurveyColumn| format!("key = [{}]", printable(&toml_string(&column.header)));
        if let Some((column, _)) = self.members[0].joined_on {
            return Some(line(column));
        }
        let suits_all = |column: &&SurveyColumn| {
            let is_it = |other: &SurveyColumn| {
                other.could_be_key && fold(&other.header) == fold(&column.header)
            };
            self.members.iter().all(|member| member.survey.columns.iter().any(is_it))
        };
        let columns = self.members[0].survey.columns.iter().filter(|column| column.could_be_key);
        let column = columns.filter(suits_all).min_by_key(|column| !is_identifier(column))?;
        Some(format!("# {}  # to match its rows with another party's", line(column)))
    }

    /// The format of a column's dates, if the members that need one agree. If they do not, each file
    /// settles its own when it is read.
    fn date_format(&self, name: &str) -> Option<&'static str> {
        let columns = self.members.iter().flat_map(Sample::declared);
        let formats = columns.filter_map(|(column, other)| match column.content {
            Content::Dates { format, .. } if other == name => format,
            _ => None,
        });
        let formats: BTreeSet<_> = formats.collect();
        formats.first().copied().filter(|_| formats.len() == 1)
    }

    /// Each header that some member has and that is not declared, with the reason.
    fn skipped(&self) -> Vec<String> {
        let columns =
            self.members.iter().flat_map(|member| member.survey.columns.iter().zip(&member.names));
        let mut seen = BTreeSet::new();
        let note = |(column, name): (&SurveyColumn, &ColumnName)| {
            let reason = name.as_ref().err().filter(|_| seen.insert(fold(&column.header)))?;
            Some(format!("\"{}\": {reason}", shorten(&column.header)))
        };
        columns.filter_map(note).collect()
    }

    fn most(&self, count: impl Fn(&SurveyKeys) -> u64) -> u64 {
        let keys = self.members.iter().filter_map(|member| member.joined_on);
        keys.map(|(_, keys)| count(keys)).max().unwrap_or(0)
    }
}
