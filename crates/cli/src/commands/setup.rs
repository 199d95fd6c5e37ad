//! The commands that make files and homes: `new`, `keygen` and `init`.

use std::path::Path;

use hushmath_job::Protocol;
use hushmath_net::{Address, Identity, Member, Role};
use hushmath_node::{Home, Trial, create_trial_homes};
use hushmath_text::{shown, typed_text};
use toml::de::DeTable;

use super::members::print_entry;
use crate::arguments::{Enclave, JobFile, Keygen, New, check_distinct};
use crate::terminal::{emit, tell};
use crate::work::{self, Console};
use crate::{Error, Result, files};

pub(super) const FOR_TRIALS: &str = "These homes are for trials, since one folder holds every private key. \
    For real use, each member runs `hushmath keygen`.";

pub(super) fn new(arguments: New) -> Result<()> {
    let mut inputs: Vec<_> =
        arguments.files.into_iter().map(|path| (party_named_after(&path), path)).collect();
    inputs.extend(arguments.input);
    check_distinct(&inputs)?;
    let names: Vec<&str> = inputs.iter().map(|(name, _)| name.as_str()).collect();
    let mut samples = Vec::new();
    for (name, path) in &inputs {
        samples.push((
            name.clone(),
            hushmath_table::survey(&arguments.reading.source(name, &names, path)?)?,
        ));
    }
    let draft = hushmath_job::draft(&arguments.name, &samples)?;
    match &arguments.out {
        Some(path) => files::create(path, &draft)?,
        None => emit(|out| write!(out, "{draft}"))?,
    }
    tell(
        "Ranges, labels and row limits in a job file are public: read them before you share the draft.",
    );
    tell("Then write the outputs that you want, and see what they reveal with `hushmath plan`.");
    Ok(())
}

pub(super) fn keygen(arguments: Keygen) -> Result<()> {
    let Keygen { home, name, role, address, owner, enclave } = arguments;
    let enclave = enclave.setup_if(role == Role::Enclave, "--role enclave")?;
    let attestation = enclave.map(|setup| setup.attestation()).transpose()?.unwrap_or_default();
    // The entry is checked with a stand-in key, so that a wrong call leaves no home behind.
    let mut member = Member::new(name, role, Identity::generate().public_key());
    (member.address, member.owner, member.attestation) = (address, owner, attestation);
    member.check()?;
    member.key = Home::create(&home)?;
    print_entry(
        &member,
        "Send this entry to the other members. Give it and theirs to `hushmath members add`, and compare the fingerprints with them.",
    )
}

pub(super) fn init(
    file: &JobFile,
    dir: &Path,
    addresses: Vec<(String, Address)>,
    enclave: &Enclave,
) -> Result<()> {
    let text = files::job_text(&file.path)?;
    let job = work::prepare(&Console::terminal(), &file.path, &text, file.protocol)?;
    let (copy, text) = (
        dir.join("job.toml"),
        file.protocol.map_or(text.clone(), |protocol| with_protocol(&text, protocol)),
    );
    let in_place = copy.exists();
    if in_place && files::job_text(&copy)? != text {
        return Err(Error::invalid(format!(
            "{} holds another job already; choose another --dir",
            shown(&copy)
        )));
    }
    let mut trial = Trial::default();
    (trial.addresses, trial.enclave) = (addresses, enclave.for_job(&job)?.unwrap_or_default());
    let members = create_trial_homes(&job, dir, &trial)?;
    if !in_place {
        files::create(&copy, &text)?;
    }

    let (copy, home) = (shown(&copy), |name: &str| shown(&dir.join(name)));
    emit(|out| {
        writeln!(out, "# Start the daemons:")?;
        for daemon in members.iter().filter(|member| member.role != Role::Party) {
            let image = trial.enclave.image.as_ref().filter(|_| daemon.role == Role::Enclave);
            let image =
                image.map(|path| format!(" --enclave-image {}", shown(path))).unwrap_or_default();
            writeln!(out, "hushmath-{} --home {}{image} &", daemon.role, home(&daemon.name))?;
        }
        writeln!(out, "# Each party submits:")?;
        for party in job.plan().job().parties() {
            writeln!(
                out,
                "hushmath submit {copy} --home {} --input {}.csv",
                home(party.name()),
                party.name()
            )?;
        }
        writeln!(out, "# Each receiver fetches the result:")?;
        job.plan().job().receivers().iter().try_for_each(|name| {
            writeln!(out, "hushmath result {copy} --home {} --wait", home(name))
        })
    })?;
    tell(FOR_TRIALS);
    Ok(())
}

/// The text of a job file that parses, with another protocol and all else as it is.
fn with_protocol(text: &str, protocol: Protocol) -> String {
    let mut text = typed_text(text);
    let span =
        DeTable::parse(&text).ok().and_then(|table| Some(table.get_ref().get("protocol")?.span()));
    span.into_iter().for_each(|span| text.replace_range(span, &format!("\"{protocol}\"")));
    text
}

fn party_named_after(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> = stem
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let starts_well = words
        .first()
        .is_some_and(|word| word.starts_with(|first: char| first.is_ascii_alphabetic()));
    (!starts_well)
        .then_some("party")
        .into_iter()
        .chain(words)
        .collect::<Vec<_>>()
        .join("_")
        .chars()
        .take(64)
        .collect()
}
