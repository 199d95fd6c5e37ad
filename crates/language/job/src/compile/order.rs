//! The order in which `[let]` definitions are compiled.

use std::collections::BTreeSet;

use crate::error::{Checked, Span, shorten, suggest};
use crate::file::Job;
use crate::syntax::{Expression, KEY};

/// The definitions that outputs need, and then the others, each after those that it uses.
pub(super) fn lets(job: &Job) -> Checked<(Vec<usize>, Vec<usize>)> {
    let uses: Vec<_> = job
        .lets
        .iter()
        .map(|definition| used_by(job, &definition.expression))
        .collect::<Checked<_>>()?;
    let mut states = vec![State::New; job.lets.len()];
    let (mut used, mut unused) = (Vec::new(), Vec::new());
    for output in &job.outputs {
        for (index, _) in used_by(job, &output.expression)? {
            visit(job, index, &uses, &mut states, &mut used)?;
        }
    }
    (0..job.lets.len()).try_for_each(|index| visit(job, index, &uses, &mut states, &mut unused))?;
    Ok((used, unused))
}

/// For each definition, whether it is used, but only within the arguments of `round`. An output
/// decides that for all that it needs, whatever the definitions that no output needs do with them.
pub(super) fn only_rounded(job: &Job) -> Vec<bool> {
    let mut is_rounded = vec![None; job.lets.len()];
    let uses = |expression: &Expression| {
        let mut uses = Vec::new();
        expression.each_name(job.reserves_key(), &mut |name, span, is_rounded| {
            uses.extend(find(job, name, span).ok().map(|index| (index, is_rounded)));
        });
        uses
    };
    let of_lets: Vec<_> = job.lets.iter().map(|definition| uses(&definition.expression)).collect();
    let mut unnamed: BTreeSet<usize> = (0..job.lets.len()).collect();
    for (index, _) in of_lets.iter().flatten() {
        unnamed.remove(index);
    }
    let of_outputs = job.outputs.iter().flat_map(|output| uses(&output.expression)).collect();
    for roots in [of_outputs, unnamed.into_iter().map(|index| (index, false)).collect()] {
        // A plain use comes before any rounded one.
        let mut queue: BTreeSet<(bool, usize)> =
            Vec::into_iter(roots).map(|(index, rounded)| (rounded, index)).collect();
        while let Some((rounded, index)) = queue.pop_first() {
            if is_rounded[index].is_none() {
                is_rounded[index] = Some(rounded);
                queue.extend(of_lets[index].iter().map(|&(next, inner)| (rounded || inner, next)));
            }
        }
    }
    is_rounded.into_iter().map(|rounded| rounded == Some(true)).collect()
}

/// The index of the definition of `name`.
pub(super) fn find(job: &Job, name: &str, span: Span) -> Checked<usize> {
    job.lets.binary_search_by(|definition| definition.name.as_str().cmp(name)).map_err(|_| {
        let holder = job
            .parties
            .iter()
            .find(|party| party.schema.columns.iter().any(|column| column.name == name));
        let remedy = match holder {
            Some(party) => format!(
                "a column needs its party: did you mean `{}.{name}` or `all.{name}`?",
                party.name()
            ),
            None if name == KEY => {
                "a party's key is `party.key`; alone it stands only in `by = key`".to_owned()
            }
            None if job.outputs.iter().any(|output| output.name == name) => {
                "to use an output in another, define it under [let]".to_owned()
            }
            None if job.lets.is_empty() => {
                "write a column as party.column, a label as 'label', or define it under [let]"
                    .to_owned()
            }
            None => suggest(name, job.lets.iter().map(|definition| definition.name.as_str())),
        };
        span.fault(format!("`{}` is not defined", shorten(name)), remedy)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Done,
}

fn used_by(job: &Job, expression: &Expression) -> Checked<Vec<(usize, Span)>> {
    let mut names = Vec::new();
    expression.each_name(job.reserves_key(), &mut |name, span, _| names.push((name, span)));
    names.into_iter().map(|(name, span)| Ok((find(job, name, span)?, span))).collect()
}

/// A depth-first search that finds circular definitions. It does not recurse, since a chain of
/// definitions can be as long as the file.
fn visit(
    job: &Job,
    root: usize,
    uses: &[Vec<(usize, Span)>],
    states: &mut [State],
    order: &mut Vec<usize>,
) -> Checked<()> {
    if states[root] == State::Done {
        return Ok(());
    }
    states[root] = State::Open;
    let mut stack = vec![(root, uses[root].iter())];
    while let Some((index, remaining)) = stack.last_mut() {
        match remaining.next() {
            Some(&(next, span)) if states[next] == State::Open => {
                let cause = format!("`{}` is defined in terms of itself", job.lets[next].name);
                return Err(span.fault(cause, "break the circle of definitions"));
            }
            Some(&(next, _)) if states[next] == State::New => {
                states[next] = State::Open;
                stack.push((next, uses[next].iter()));
            }
            Some(_) => {}
            None => {
                states[*index] = State::Done;
                order.push(*index);
                stack.pop();
            }
        }
    }
    Ok(())
}
