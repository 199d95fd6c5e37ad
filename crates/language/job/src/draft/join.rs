//! Finds the key that samples share.

use std::collections::HashMap;

use hushmath_table::{Content, Survey, SurveyColumn, SurveyKeys};

use super::columns::identifier;

/// Amounts that are all different within two samples seldom agree this often between them.
const TELLING_PERCENT: usize = 25;

/// The last words of headers that name a key, with the two surest first.
const KEY_WORDS: [&str; 5] = ["id", "key", "no", "nr", "number"];

/// The column that two or more samples can be joined on.
pub(super) struct SharedKey<'a> {
    /// The samples that have it.
    holders: Vec<Holder<'a>>,
}

struct Holder<'a> {
    party: usize,
    column: &'a SurveyColumn,
    keys: &'a SurveyKeys,
}

impl<'a> SharedKey<'a> {
    /// The likeliest key among the columns that have the same [`subject`] in several samples.
    pub(super) fn find(samples: &'a [(String, Survey)]) -> Option<Self> {
        let (mut candidates, mut by_name) = (Vec::<Self>::new(), HashMap::new());
        for (party, (_, survey)) in samples.iter().enumerate() {
            for column in &survey.columns {
                let Some(keys) = &column.keys else { continue };
                let index = *by_name.entry(subject(column)).or_insert_with(|| {
                    candidates.push(Self { holders: Vec::new() });
                    candidates.len() - 1
                });
                let holders = &mut candidates[index].holders;
                if holders.last().is_none_or(|last| last.party != party) {
                    holders.push(Holder { party, column, keys });
                }
            }
        }
        candidates.retain(|candidate| candidate.holders.len() > 1 && candidate.is_key(samples));
        // Of equals, the first column wins.
        let best = candidates.into_iter().rev().max_by_key(|candidate| {
            (candidate.overlaps(), candidate.holders.len(), candidate.is_named_as_key())
        });
        best.map(|best| best.with_synonyms(samples))
    }

    /// The party's column for the key, if it has one, with the counts of its keys.
    pub(super) fn of(&self, party: usize) -> Option<(&'a SurveyColumn, &'a SurveyKeys)> {
        let holder = self.holders.iter().find(|holder| holder.party == party)?;
        Some((holder.column, holder.keys))
    }

    /// Adds the other samples that have many of the same texts under another header.
    fn with_synonyms(mut self, samples: &'a [(String, Survey)]) -> Self {
        let is_text = |column: &SurveyColumn| {
            matches!(column.content, Content::Identifiers | Content::Labels(_) | Content::Other(_))
        };
        let synonym = |party: usize| {
            let columns = &samples[party].1.columns;
            let mut texts = columns.iter().filter(|column| is_text(column) && columns.len() > 1);
            texts.find_map(|column| {
                let keys = column.keys.as_ref()?;
                let overlaps =
                    |holder: &Holder<'_>| holder.keys.percent_shared(keys) >= TELLING_PERCENT;
                self.holders.iter().any(overlaps).then_some(Holder { party, column, keys })
            })
        };
        let others = (0..samples.len()).filter(|&party| self.of(party).is_none());
        let found: Vec<_> = others.filter_map(synonym).collect();
        self.holders.extend(found);
        self
    }

    fn is_key(&self, samples: &[(String, Survey)]) -> bool {
        let columns = || self.holders.iter().map(|holder| holder.column);
        let headers = |holder: &Holder<'_>| -> Vec<_> {
            let columns = samples[holder.party].1.columns.iter();
            let mut headers: Vec<_> = columns.map(|column| identifier(&column.header)).collect();
            headers.sort_unstable();
            headers
        };
        // In tables of one shape, a column that repeats in some is a label in all.
        let differ_in_shape =
            || self.holders.windows(2).any(|pair| headers(&pair[0]) != headers(&pair[1]));
        let tells_rows_apart = columns().all(|column| column.could_be_key)
            || columns().any(|column| column.could_be_key) && differ_in_shape();
        let is_text = columns().any(|column| column.content == Content::Identifiers)
            && !columns().any(|column| matches!(column.content, Content::Numbers { .. }));
        // A draft declares a column for each party, besides its key.
        let has_more = self.holders.iter().all(|holder| samples[holder.party].1.columns.len() > 1);
        has_more && (self.is_named_as_key() || tells_rows_apart && (is_text || self.overlaps()))
    }

    fn is_named_as_key(&self) -> bool {
        // A "number" that repeats in every sample may be an amount.
        let is_unique = self.holders.iter().any(|holder| holder.column.could_be_key);
        let endings = if is_unique { &KEY_WORDS[..] } else { &KEY_WORDS[..2] };
        self.holders.iter().all(|holder| {
            let name = identifier(&holder.column.header);
            name.rsplit('_').next().is_some_and(|word| endings.contains(&word))
        })
    }

    fn overlaps(&self) -> bool {
        let first = self.holders[0].keys;
        self.holders[1..].iter().any(|other| first.percent_shared(other.keys) >= TELLING_PERCENT)
    }
}

/// What a column would identify: `tax` for both "tax_id" and "Tax number".
fn subject(column: &SurveyColumn) -> String {
    let name = identifier(&column.header);
    match name.rsplit_once('_') {
        Some((subject, word)) if KEY_WORDS.contains(&word) => subject.to_owned(),
        _ => name,
    }
}
