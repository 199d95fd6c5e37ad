//! Which tag has which token.

use std::collections::HashMap;

use zeroize::Zeroizing;

use crate::error::Result;
use crate::group::Point;
use crate::join::Join;
use crate::lists::check_points;

/// The last helper's record of the tags that it has seen. The tag at an index has the token at that index.
pub struct Ledger {
    join: Join,
    tags: Zeroizing<Vec<Point>>,
}

impl Ledger {
    /// Continues from the [tags](Self::tags) that were stored, or starts from none.
    pub fn new(join: &Join, tags: Vec<Point>) -> Result<Self> {
        let tags = Zeroizing::new(tags);
        join.check_room(tags.len())?;
        check_points(&tags)?;
        Ok(Self { join: join.clone(), tags })
    }

    /// Gives the index of each tag's token, and appends the tags that are new. After a refusal the
    /// ledger is as it was.
    pub fn assign(&mut self, tags: &[Point]) -> Result<Vec<u32>> {
        self.join.check_room(tags.len())?;
        check_points(tags)?;

        // Indexing the list for one call takes less memory than keeping an index of the ledger.
        let places: HashMap<&Point, u32> = tags.iter().zip(0..=u32::MAX).collect();
        let mut known = vec![None; tags.len()];
        for (tag, token) in self.tags.iter().zip(0..=u32::MAX) {
            if let Some(&place) = places.get(tag) {
                known[place as usize] = Some(token);
            }
        }
        drop(places);

        let total = self.tags.len() + known.iter().filter(|token| token.is_none()).count();
        self.join.check_room(total)?;
        // A vector that grows in place leaves a copy behind that nobody wipes.
        let mut all = Zeroizing::new(Vec::with_capacity(total));
        all.extend_from_slice(&self.tags);
        let assigned = tags.iter().zip(known).map(|(tag, token)| {
            token.unwrap_or_else(|| {
                all.push(*tag);
                (all.len() - 1) as u32
            })
        });
        let assigned = assigned.collect();
        self.tags = all;
        Ok(assigned)
    }

    /// Every tag so far, in the order in which they got their tokens.
    pub fn tags(&self) -> &[Point] {
        &self.tags
    }
}
