//! Drafts a job file from sample files.

mod columns;
mod join;
mod outputs;
mod section;

use std::collections::HashSet;

use hushmath_table::{Content, Survey, SurveyColumn};

use self::columns::{Columns, identifier};
use self::join::SharedKey;
use self::section::Sample;
use crate::file::DEFAULT_MIN_COUNT;
use crate::file::canonical::{list, toml_string};
use crate::file::read::{check_display_name, check_member_name};
use crate::{Error, Job, Plan};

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
/// each with the name of its party. Samples that share a key column are joined on it, and those
/// with the same columns make a group.
pub fn draft(name: &str, samples: &[(String, Survey)]) -> Result<String, Error> {
    check_names(name, samples)?;
    let shared_key = SharedKey::find(samples);
    let mut columns = Columns::default();
    let describe = |index: usize| {
        let (party, survey) = &samples[index];
        let joined_on = shared_key.as_ref().and_then(|shared| shared.of(index));
        let name = |column: &SurveyColumn| match joined_on {
            Some((key, _)) if key.header == column.header => Err("it is the key".into()),
            _ => columns.add(index, column),
        };
        Sample { party, survey, names: survey.columns.iter().map(name).collect(), joined_on }
    };
    let sections = section::gather((0..samples.len()).map(describe).collect());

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
    for section in &sections {
        lines.extend(section.lines(&columns)?);
    }
    lines.push(
        "\n[outputs]\n# Examples to replace. `all.x` is every party's column x, end to end.".into(),
    );
    lines.extend(outputs::unpaired(&columns));
    if shared_key.is_some() {
        lines.push("# These cover only the keys that both sides have.".into());
        lines.extend(outputs::joined(&sections, &columns));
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

/// Whether a column names its rows, so that arithmetic on it would mean nothing.
fn is_identifier(column: &SurveyColumn) -> bool {
    let is_id = identifier(&column.header).rsplit('_').next() == Some("id");
    column.content == Content::Identifiers || column.could_be_key && is_id
}
