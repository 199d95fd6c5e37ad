//! The order in which `[let]` definitions are compiled.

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
    expression.each_name(job.reserves_key(), &mut |name, span| names.push((name, span)));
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
