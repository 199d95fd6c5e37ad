//! The inputs of a dataset, which is an upload that later jobs reuse. It holds all that can be read
//! from its table, whichever job first uploads it.

use hushmath_table::MAX_CELLS;

use super::column::column_bounds;
use super::{Compiler, KEY_DIGEST_LIMBS};
use crate::graph::{Bounds, NodeId, Source};

impl Compiler<'_> {
    /// The sources of every party that has a dataset. Their order and bounds depend only on its
    /// declarations, so that every job agrees on them.
    pub(super) fn stored(&mut self) -> Vec<(NodeId, Bounds)> {
        let mut stored = Vec::new();
        for (party, declared) in
            self.job.parties.iter().enumerate().filter(|(_, party)| party.dataset().is_some())
        {
            let mut sources = vec![(Source::RowCount, Bounds::new(0, MAX_CELLS))];
            if !declared.schema.key.is_empty() {
                sources.extend(
                    (0..KEY_DIGEST_LIMBS)
                        .map(|limb| (Source::KeyDigest(limb), Bounds::new(0, u16::MAX))),
                );
            }
            for (index, column) in declared.schema.columns.iter().enumerate() {
                sources.push((Source::Column(index), column_bounds(column, false)));
                sources
                    .extend(column.optional.then(|| (Source::Present(index), Bounds::new(0, 1))));
            }
            stored.extend(sources.into_iter().map(|(source, bounds)| {
                (self.graph.stored(party, source, bounds.clone()), bounds)
            }));
        }
        stored
    }
}
