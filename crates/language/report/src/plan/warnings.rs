//! What a plan warns of.

use std::collections::BTreeMap;

use hushmath_job::{Disclosure, Exposure, Job, legible_name};

/// Something that a data owner should know before approving the job.
pub struct Warning {
    /// The names of the outputs that it is about, unless it is about the whole job.
    pub outputs: Option<String>,
    /// What to mind.
    pub text: &'static str,
}

/// An [`Exposure`] in words.
pub struct Wording {
    /// Its name in JSON.
    pub key: &'static str,
    text: &'static str,
}

/// The warnings about the outputs, and then those about the whole job.
pub fn warnings(job: &Job, outputs: &[Disclosure]) -> Vec<Warning> {
    let mut exposed: BTreeMap<Exposure, Vec<_>> = BTreeMap::new();
    for output in outputs {
        for &exposure in &output.exposures {
            exposed.entry(exposure).or_default().push(legible_name(&output.name));
        }
    }
    let of_outputs = exposed.into_iter().map(|(exposure, names)| Warning {
        outputs: Some(names.join(", ")),
        text: wording(exposure).text,
    });
    let never_shown = outputs.iter().filter(|output| output.is_always_withheld);
    let names: Vec<_> = never_shown.map(|output| legible_name(&output.name)).collect();
    let never_shown = (!names.is_empty()).then(|| Warning {
        outputs: Some(names.join(", ")),
        text: "this is withheld whatever the data, since `max_rows` or `max_keys` allows fewer rows than `min_count` asks for.",
    });
    let own_share = job.receivers().iter().any(|receiver| job.party(receiver).is_some()).then_some(
        "A receiver that is also a party can take its own share out of an output. If it lies about its data, it can learn more of the others'.",
    );
    let always = "The job file is public to all members, with its ranges and labels. Nothing guards against comparing the answers of two jobs.";
    let of_job = own_share.into_iter().chain([always]);
    never_shown
        .into_iter()
        .chain(of_outputs)
        .chain(of_job.map(|text| Warning { outputs: None, text }))
        .collect()
}

/// How a plan puts an exposure.
pub fn wording(exposure: Exposure) -> Wording {
    let (key, text) = match exposure {
        Exposure::EveryRow => (
            "every_row",
            "the receivers get a value for each row, which can give the inputs of that row away.",
        ),
        Exposure::SingleRows => (
            "single_rows",
            "rows are taken one by one, or from a table of one row, which can give the inputs of a single row away.",
        ),
        Exposure::Extreme => (
            "extreme",
            "a least or greatest value is that of a single row, as a median or another quantile can be, so this can give that row away.",
        ),
        Exposure::SmallGroups => (
            "small_groups",
            "a condition picks the rows that count. It can leave a small group or a single row, and an output over a small group exposes that group. Only a `where` or a `by` is withheld in that case, and only with a `min_count` above 1.",
        ),
        Exposure::WeightedRows => (
            "weighted_rows",
            "a product or a power makes some rows count for more than others. Weights that are zero or very large can expose a small group or a single row.",
        ),
        _ => ("other", "this can give the inputs of a single row away."),
    };
    Wording { key, text }
}
