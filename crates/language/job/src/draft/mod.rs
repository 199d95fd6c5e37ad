//! Drafts a job file from sample files.

mod columns;
mod join;

use std::cmp::Reverse;
use std::collections::HashSet;

use hushmath_table::{Content, Kind, MAX_CELLS, Survey, SurveyColumn, SurveyKeys, fold};
use hushmath_text::printable;

use self::columns::{Columns, generous_power_of_ten, identifier};
use self::join::SharedKey;
use crate::error::shorten;
use crate::file::DEFAULT_MIN_COUNT;
use crate::file::canonical::{declaration, key, list, toml_string};
use crate::file::read::{check_display_name, check_member_name};
use crate::{Error, Job, Plan};

const EXAMPLE_MEANS: usize = 3;
const EXAMPLE_LABELS: usize = 50;

const PREFACE: &str = "\
# A draft. Read it through, and edit it, before anyone else sees it.
#
# Everything in a job file is PUBLIC to its participants and daemons: ranges, labels and row limits too.
# The ranges and `max_rows` are rounded well outward from the samples, and still show their order
# of magnitude. The labels are copied from the samples: a rare one may point at a person.
";

const JOIN: &str = "\
align = \"join\"  # matches rows on `key`, though the parties' keys overlap only in part
# exact_keys = true  # if keys such as 007 and 7, or AB and ab, are not the same";

/// A column's name in the job, or the reason why it has none.
type ColumnName = Result<String, String>;

/// A commented job file that plans as it stands and accepts the files that `samples` describe,
/// each with the name of its party. Samples that share a key column are joined on it.
pub fn draft(name: &str, samples: &[(String, Survey)]) -> Result<String, Error> {
    check_names(name, samples)?;
    let shared_key = SharedKey::find(samples);
    let key_of = |party| shared_key.as_ref().and_then(|shared| shared.of(party));
    let mut columns = Columns::default();
    let names: Vec<Vec<ColumnName>> = (samples.iter().enumerate())
        .map(|(party, (_, survey))| {
            let name = |column: &SurveyColumn| match key_of(party) {
                Some((key, _)) if key.header == column.header => Err("it is the key".into()),
                _ => columns.add(party, column),
            };
            survey.columns.iter().map(name).collect()
        })
        .collect();

    let parties: Vec<String> = samples.iter().map(|(party, _)| party.clone()).collect();
    let mut lines = vec![
        PREFACE.to_owned(),
        format!("name = {}", toml_string(name)),
        r#"protocol = "prefhe"  # `hushmath plan` says whom the parties then have to trust"#.into(),
        format!("receivers = {}  # who learns the outputs", list(&parties)),
        format!(
            "# min_count = {DEFAULT_MIN_COUNT}  # a `where` or `by` over fewer rows is withheld; 1 shows groups of any size"
        ),
    ];
    lines.extend(shared_key.as_ref().map(|_| JOIN.to_owned()));
    for (index, ((party, survey), names)) in samples.iter().zip(&names).enumerate() {
        lines.extend(section(party, survey, names, key_of(index), &columns)?);
    }
    lines.push(
        "\n[outputs]\n# Examples to replace. `all.x` is every party's column x, end to end.".into(),
    );
    lines.extend(example_outputs(&columns));
    if let Some(shared) = &shared_key {
        lines.push("# These cover only the keys that both parties have.".into());
        lines.extend(shared.example_outputs(&parties, &names, &columns));
    }

    let text = lines.join("\n") + "\n";
    Plan::new(Job::parse("the draft", &text)?)?;
    Ok(text)
}

fn check_names(name: &str, samples: &[(String, Survey)]) -> Result<(), Error> {
    if samples.is_empty() {
        return Err(Error(
            "there is nothing to draft from; give a sample file for each party".into(),
        ));
    }
    check_display_name(name, Default::default()).map_err(|fault| fault.without_place())?;
    let mut seen = HashSet::new();
    for (party, _) in samples {
        check_member_name(party, Default::default()).map_err(|fault| fault.without_place())?;
        if !seen.insert(party) {
            return Err(Error(format!("`{party}` has two samples; give one for each party")));
        }
    }
    Ok(())
}

/// The lines of one party's section, with the column that it is joined on, if any.
fn section(
    party: &str,
    survey: &Survey,
    names: &[ColumnName],
    joined_on: Option<(&SurveyColumn, &SurveyKeys)>,
    columns: &Columns,
) -> Result<Vec<String>, Error> {
    let (mut declared, mut skipped) = (Vec::new(), Vec::new());
    for (sample, name) in survey.columns.iter().zip(names) {
        match name {
            Ok(name) => {
                let mut fields = declaration(&columns.declared(name));
                if fold(&sample.header) != fold(name) {
                    fields += &format!(", header = {}", toml_string(&sample.header));
                }
                declared.push(format!("columns.{} = {{ {fields} }}", key(name)));
            }
            Err(reason) => skipped.push(format!("\"{}\": {reason}", shorten(&sample.header))),
        }
    }
    if declared.is_empty() {
        return Err(Error(format!(
            "the sample of `{party}` has no column of numbers or repeated labels ({}); give a fuller sample",
            shorten(&skipped.join("; "))
        )));
    }

    let generous =
        |count: u64| generous_power_of_ten(&count.into()).try_into().unwrap_or(MAX_CELLS);
    let max_rows = generous(survey.rows.max(50)).min(MAX_CELLS / declared.len() as u64);
    let mut lines = vec![format!("\n[parties.{party}]"), format!("max_rows = {max_rows}")];
    let key_line =
        |column: &SurveyColumn| format!("key = [{}]", printable(&toml_string(&column.header)));
    let candidates = survey.columns.iter().filter(|column| column.could_be_key);
    if let Some((column, keys)) = joined_on {
        if keys.most_rows > 1 {
            lines.push(format!("max_keys = {}", generous(keys.distinct.max(50)).min(max_rows)));
            lines.push(format!("rows_per_key = {}", generous(keys.most_rows).min(max_rows)));
        }
        lines.push(key_line(column));
    } else if let Some(column) = candidates.min_by_key(|column| !is_identifier(column)) {
        lines.push(format!("# {}  # to match its rows with another party's", key_line(column)));
    }
    lines.extend(declared);
    lines.extend(skipped.iter().map(|skipped| format!("# Left out {skipped}")));
    Ok(lines)
}

/// Whether a column names its rows, so that arithmetic on it would mean nothing.
fn is_identifier(column: &SurveyColumn) -> bool {
    let is_id = identifier(&column.header).rsplit('_').next() == Some("id");
    column.content == Content::Identifiers || column.could_be_key && is_id
}

/// Example outputs over the columns that most parties have. None pairs two parties' rows.
fn example_outputs(columns: &Columns) -> Vec<String> {
    let mut names: Vec<&str> = columns.names().collect();
    names.sort_by_key(|name| Reverse(columns.holders(name).len()));
    let labels = |name: &&str| match columns.declared(name).kind {
        Kind::Category { labels } => labels.len(),
        Kind::Number { .. } => 0,
    };
    let numbers: Vec<&str> = names.iter().copied().filter(|name| labels(name) == 0).collect();
    let category = names.iter().find(|name| (1..=EXAMPLE_LABELS).contains(&labels(name)));

    let counts =
        names.first().map(|x| format!("{} = \"count(all.{x})\"", key(&format!("count_{x}"))));
    let means = numbers.iter().take(EXAMPLE_MEANS);
    let means = means.map(|x| format!("{} = \"mean(all.{x})\"", key(&format!("mean_{x}"))));
    let groups = category.map(|by| {
        let grouped = match numbers.iter().find(|x| columns.holders(x) == columns.holders(by)) {
            Some(x) => format!("mean(all.{x}"),
            None => format!("count(all.{by}"),
        };
        format!("{} = \"{grouped}, by = all.{by})\"", key(&format!("by_{by}")))
    });
    counts.into_iter().chain(means).chain(groups).collect()
}
