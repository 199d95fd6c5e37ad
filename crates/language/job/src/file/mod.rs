//! A parsed job file.

pub(crate) mod canonical;
mod column;
mod fields;
mod party;
pub(crate) mod read;
mod roster;

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use hushmath_table::Schema;
use hushmath_text::{printable, typed_text};

use self::read::read;
use crate::error::{SourceFile, Span};
use crate::limits::{MAX_CANONICAL_BYTES, MAX_FILE_BYTES};
use crate::syntax::{Expression, KEY};
use crate::{Error, Protocol};

const MKBFV_PROXIES: u64 = 2;
pub(crate) const DEFAULT_MIN_COUNT: u64 = 5;
const MAX_MIN_COUNT: u64 = 1_000_000;

/// A job file that is well formed. [`Plan::new`](crate::Plan::new) checks what its expressions mean.
#[derive(Debug)]
pub struct Job {
    pub(crate) text: Arc<SourceFile>,
    name: String,
    description: Option<String>,
    protocol: Protocol,
    /// These are sorted, like `lets`, `outputs` and each party's columns, since their order in the
    /// file must not change the plan.
    receivers: Vec<String>,
    pub(crate) receivers_span: Span,
    align: Option<(Align, Span)>,
    exact_keys: Option<(bool, Span)>,
    /// This is `None` if the job has no join, and no aggregate has a `where` or a `by`.
    min_count: Option<u64>,
    stated_min_count: Option<(u64, Span)>,
    pub(crate) min_parties: Option<(usize, Span)>,
    pub(crate) parties: Vec<Party>,
    /// These are in the order of their members.
    groups: Vec<Group>,
    pub(crate) lets: Vec<Definition>,
    pub(crate) outputs: Vec<Definition>,
    proxies: Option<(u64, Span)>,
    threshold: Option<(u64, Span)>,
    /// Whether the job has a dealer if its protocol is `spdz`.
    dealer: bool,
    stated_dealer: Option<Span>,
    written: Written,
}

/// What is kept of writing a job out. That takes long for many parties, and each of them needs it.
#[derive(Debug, Default)]
struct Written {
    canonical: OnceLock<String>,
    without_withholding: OnceLock<String>,
    fingerprint: OnceLock<[u8; 32]>,
}

/// The kind of text that a job is read from. They differ in what an unstated setting means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    File,
    Canonical,
}

/// How a job's `align` matches rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Align {
    Position,
    Join,
}

/// An organisation that brings data.
#[derive(Clone, Debug)]
pub struct Party {
    name: String,
    dataset: Option<(String, Span)>,
    /// The members of a group share this.
    pub(crate) schema: Arc<Schema>,
    pub(crate) span: Span,
}

/// Parties that one `[groups.NAME]` section declares alike.
#[derive(Debug)]
pub struct Group {
    name: String,
    members: Range<usize>,
}

/// A line under `[let]` or `[outputs]`.
#[derive(Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub expression: Expression,
    canonical: String,
    /// The whole expression, safe to print.
    pub shown: String,
}

impl Job {
    /// Reads a job file's contents. `file_name` is for messages.
    pub fn parse(file_name: &str, contents: &str) -> Result<Job, Error> {
        Self::parse_within(file_name, contents, MAX_FILE_BYTES, Form::File)
    }

    /// Reads what [`Job::canonical`] wrote, which may be longer than the file that it came from.
    /// Unlike a job file, that text has a `min_count` of 1 unless it states another, and under `spdz` a
    /// dealer unless it says that there is none.
    pub fn from_canonical(canonical: &str) -> Result<Job, Error> {
        Self::parse_within("the job", canonical, MAX_CANONICAL_BYTES, Form::Canonical)
    }

    /// The same job under another protocol.
    pub fn with_protocol(self, protocol: Protocol) -> Job {
        Job { protocol, written: Written::default(), ..self }
    }

    /// The job's `name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The job's `description`, if it has one. It can hold any character.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Whether the job has `align = "position"`.
    pub fn aligns_by_position(&self) -> bool {
        matches!(self.align, Some((Align::Position, _)))
    }

    /// Whether the job has `align = "join"`.
    pub fn aligns_by_join(&self) -> bool {
        self.join_span().is_some()
    }

    /// Whether keys match only if they are spelt alike. They do unless the job has a join without
    /// `exact_keys = true`.
    pub fn exact_keys(&self) -> bool {
        !self.aligns_by_join() || matches!(self.exact_keys, Some((true, _)))
    }

    /// The fewest rows that an aggregate with a `where` or a `by`, or one across a join, must cover
    /// to be shown. It is 1, which withholds nothing, for a job that has none of those.
    pub fn min_count(&self) -> u64 {
        self.min_count.unwrap_or(1)
    }

    /// Whether the job has a join, or some aggregate has a `where` or a `by`, so that `min_count` matters.
    #[doc(hidden)]
    pub fn selects_rows(&self) -> bool {
        self.min_count.is_some()
    }

    /// The canonical form that the job would have with `min_count = 1`, if its file states no count
    /// and the default makes it another job.
    #[doc(hidden)]
    pub fn canonical_without_withholding(&self) -> Option<String> {
        self.withholds_by_default().then(|| {
            self.written
                .without_withholding
                .get_or_init(|| canonical::write(self, 1, self.dealer))
                .clone()
        })
    }

    /// The canonical forms that the job would have with `dealer = true`, if its file states no
    /// `dealer` and the default makes it another job. If the same holds of `min_count`, one of them
    /// has a count of 1.
    #[doc(hidden)]
    pub fn canonicals_with_dealer(&self) -> Vec<String> {
        let by_default = self.stated_dealer.is_none() && self.spdz_dealer() == Some(false);
        let without_withholding = self.withholds_by_default().then_some(1);
        let counts =
            [self.min_count()].into_iter().chain(without_withholding).filter(|_| by_default);
        counts.map(|count| canonical::write(self, count, true)).collect()
    }

    /// Under `spdz`, whether a dealer makes the players' key.
    pub fn spdz_dealer(&self) -> Option<bool> {
        (self.protocol == Protocol::Spdz).then_some(self.dealer)
    }

    /// The quorum of a survey: the fewest parties with which it can finish. A job without one needs
    /// every party.
    pub fn min_parties(&self) -> Option<usize> {
        self.min_parties.map(|(count, _)| count)
    }

    /// The job's `protocol`.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The parties, in the job's order. A party's index here stands for it in the plan.
    pub fn parties(&self) -> &[Party] {
        &self.parties
    }

    /// The index of the party with this name.
    pub fn party(&self, name: &str) -> Option<usize> {
        self.parties.iter().position(|party| party.name == name)
    }

    /// The groups, in the order of their members.
    #[doc(hidden)]
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The group with this name.
    pub(crate) fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name)
    }

    /// The group that declares the party with this index, if one does.
    #[doc(hidden)]
    pub fn group_of(&self, party: usize) -> Option<&Group> {
        let index = self.groups.partition_point(|group| group.members.end <= party);
        self.groups.get(index).filter(|group| group.members.contains(&party))
    }

    /// Each group and each party outside one, with its name and the indices of the parties that it declares.
    #[doc(hidden)]
    pub fn sections(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.parties.iter().enumerate().filter_map(|(index, party)| match self.group_of(index) {
            Some(group) => (group.members.start == index).then(|| (group.name(), group.members())),
            None => Some((party.name(), index..index + 1)),
        })
    }

    /// Who learns the outputs, in alphabetical order.
    pub fn receivers(&self) -> &[String] {
        &self.receivers
    }

    /// The parties, and then the receivers that bring no data.
    pub fn participants(&self) -> impl Iterator<Item = &str> {
        let others = self.receivers.iter().filter(|name| self.party(name).is_none());
        self.parties.iter().map(Party::name).chain(others.map(String::as_str))
    }

    /// How many proxies the job has, under a protocol that has any.
    pub fn proxies(&self) -> usize {
        let default = if self.protocol == Protocol::Mkbfv { MKBFV_PROXIES } else { 1 };
        self.proxies.map_or(default, |(count, _)| count) as usize
    }

    /// How many of the proxies must answer, under `mkbfv`.
    pub fn threshold(&self) -> usize {
        self.threshold.map_or(self.proxies(), |(count, _)| count as usize)
    }

    /// The job without its comments, spacing, headers, and what else describes a party's own
    /// file: `missing`, `aliases` and `format`. Two files are the same job exactly if
    /// this text is the same. Read it with [`Job::from_canonical`], not as a job file.
    pub fn canonical(&self) -> String {
        self.written
            .canonical
            .get_or_init(|| canonical::write(self, self.min_count(), self.dealer))
            .clone()
    }

    /// A hash of all that decides what is read and revealed: the canonical form, and what that
    /// leaves out of each party's columns.
    /// Whoever approves a job's plan can use it to recognise the file later.
    pub fn fingerprint(&self) -> [u8; 32] {
        *self.written.fingerprint.get_or_init(|| canonical::fingerprint(self))
    }

    /// The options that the job's protocol uses, each with its value as TOML and JSON write it.
    #[doc(hidden)]
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let proxies = ("proxies", self.proxies().to_string());
        match self.protocol {
            Protocol::Mkbfv => vec![proxies, ("threshold", self.threshold().to_string())],
            Protocol::She => vec![proxies],
            Protocol::Spdz => vec![("dealer", self.dealer.to_string())],
            _ => Vec::new(),
        }
    }

    /// Settings that have no effect on this job.
    pub fn warnings(&self) -> Vec<String> {
        let warn = |span: Span, text: String| {
            let line = self.text.contents[..span.start].matches('\n').count() + 1;
            format!("{}:{line}: {text}", printable(&self.text.name))
        };
        let used = self.options();
        let unused = [("proxies", self.proxies), ("threshold", self.threshold)]
            .into_iter()
            .map(|(option, given)| (option, given.map(|(_, span)| span)))
            .chain([("dealer", self.stated_dealer)])
            .filter(|(option, _)| used.iter().all(|(name, _)| name != option));
        let options = unused.filter_map(|(option, given)| {
            let text = format!("protocol {} does not use the option `{option}`", self.protocol);
            Some(warn(given?, text))
        });
        let idle = self.stated_min_count.filter(|&(count, _)| count > self.min_count());
        let text = "`min_count` withholds nothing here, since no aggregate has a `where` or a `by`";
        let idle = idle.map(|(_, span)| warn(span, text.to_owned()));
        let text =
            r#"`exact_keys` has no effect without `align = "join"`: keys must be spelt alike"#;
        let exact = self.exact_keys.filter(|_| !self.aligns_by_join());
        let exact = exact.map(|(_, span)| warn(span, text.to_owned()));
        idle.into_iter().chain(exact).chain(options).collect()
    }

    /// Whether the job withholds small groups though its file states no `min_count`.
    fn withholds_by_default(&self) -> bool {
        self.stated_min_count.is_none() && self.min_count() > 1
    }

    /// The place of `align = "join"`, if the job has it.
    pub(crate) fn join_span(&self) -> Option<Span> {
        self.align.filter(|&(align, _)| align == Align::Join).map(|(_, span)| span)
    }

    /// Whether `key` stands for a party's key in `by = key`, since no `[let]` has that name.
    pub(crate) fn reserves_key(&self) -> bool {
        reserves_key(&self.lets)
    }

    fn parse_within(
        file_name: &str,
        contents: &str,
        limit: usize,
        form: Form,
    ) -> Result<Job, Error> {
        if contents.len() > limit {
            return Err(Error(format!(
                "{} is larger than the limit of {} MiB for a job file; split the job, or shorten it with [let]",
                printable(file_name),
                limit >> 20
            )));
        }
        let contents = typed_text(contents);
        let text = Arc::new(SourceFile { name: file_name.to_owned(), contents });
        let job = read(&text, form).map_err(|fault| text.render(fault))?;
        // Daemons are sent the canonical form, and would refuse it.
        if job.canonical().len() > MAX_CANONICAL_BYTES {
            return Err(Error(format!(
                "{} passes the limit of {} MiB for a job written out in full; declare fewer columns, or shorten the parties' names",
                printable(file_name),
                MAX_CANONICAL_BYTES >> 20
            )));
        }
        Ok(job)
    }
}

impl Party {
    /// Its name in the job and in `network.toml`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name under which its columns are kept for later jobs, if they are.
    pub fn dataset(&self) -> Option<&str> {
        self.dataset.as_ref().map(|(name, _)| name.as_str())
    }

    /// Its key and its columns in canonical form, a line each.
    #[doc(hidden)]
    pub fn declarations(&self) -> Vec<String> {
        canonical::declarations(&self.schema)
    }

    /// The most keys that it may have.
    pub fn most_keys(&self) -> u64 {
        self.schema.max_keys.min(self.schema.max_rows)
    }

    /// How many keys it may have.
    pub(crate) fn key_counts(&self) -> RangeInclusive<u64> {
        self.schema.min_rows.div_ceil(self.schema.rows_per_key)..=self.most_keys()
    }

    pub(crate) fn dataset_span(&self) -> Option<Span> {
        self.dataset.as_ref().map(|(_, span)| *span)
    }
}

impl Group {
    /// Its name in expressions.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The indices of its members among the job's parties. There is at least one.
    pub fn members(&self) -> Range<usize> {
        self.members.clone()
    }
}

/// `lets` are sorted by name.
fn reserves_key(lets: &[Definition]) -> bool {
    lets.binary_search_by(|definition| definition.name.as_str().cmp(KEY)).is_err()
}
