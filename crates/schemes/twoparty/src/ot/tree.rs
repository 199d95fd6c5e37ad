//! The punctured PRF of SoftSpokenOT: four base transfers give one side sixteen seeds, and the other
//! side all of them but one, whose index is four bits of its secret Δ.
//!
//! The seeds are the leaves of a GGM tree. At each level, the side with Δ takes the XOR of the nodes
//! on the side that its path avoids. A dishonest grower could make the leaves depend on Δ, so it
//! also commits to all of them.

use rand::{CryptoRng, Rng};
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroizing;

use super::Domain;

pub(super) const DEPTH: usize = 4;
const LEAVES: usize = 1 << DEPTH;

/// A tree's message: two masked sums for each level, the XOR of the leaves' tags, and the hash of
/// the tags. Each of the last two takes two blocks.
pub(super) type Message = [[u128; 2]; DEPTH + 2];

pub(super) type Seeds = Zeroizing<[u128; LEAVES]>;

/// A collision-resistant hash of a leaf.
type Tag = [u128; 2];

/// Grows a tree, and masks its levels with both keys of a base transfer each.
pub(super) fn grow(
    domain: &Domain,
    keys: &[[u128; 2]; DEPTH],
    rng: &mut impl CryptoRng,
) -> (Seeds, Message) {
    let (mut nodes, mut message) = (Zeroizing::new([0; LEAVES]), Message::default());
    nodes[0] = rng.random();
    for (level, keys) in keys.iter().enumerate() {
        let (left, right) = branch(domain, &mut nodes, level);
        message[level] = [keys[0] ^ sum(left), keys[1] ^ sum(right)];
    }
    let tags = Zeroizing::new(nodes.map(|leaf| tag(domain, leaf)));
    message[DEPTH] = sum_tags(&*tags);
    message[DEPTH + 1] = commit(domain, &tags);
    (seeds(domain, &nodes), message)
}

/// Rebuilds every seed but number `missing`, from the keys that the complement of `missing` chose.
/// Seed i comes at index i ⊕ `missing`, so nothing is indexed by a secret. Index 0 holds no seed.
/// The seeds may be used only if the check passed, which the second result says.
pub(super) fn rebuild(
    domain: &Domain,
    keys: &[u128; DEPTH],
    missing: u8,
    message: &Message,
) -> (Seeds, Choice) {
    let turn = |level: usize| Choice::from(missing >> level & 1);
    let mut nodes = Zeroizing::new([0; LEAVES]);
    for (level, key) in keys.iter().enumerate() {
        let (on_path, off_path) = branch(domain, &mut nodes, level);
        for (a, b) in on_path.iter_mut().zip(off_path.iter_mut()) {
            u128::conditional_swap(a, b, turn(level));
        }
        let [left, right] = &message[level];
        off_path[0] =
            u128::conditional_select(right, left, turn(level)) ^ key ^ sum(&off_path[1..]);
    }
    let mut tags = Zeroizing::new(nodes.map(|leaf| tag(domain, leaf)));
    tags[0] = message[DEPTH];
    tags[0] = sum_tags(&*tags);
    for level in 0..DEPTH {
        for pair in tags.chunks_exact_mut(2 << level) {
            let (low, high) = pair.split_at_mut(1 << level);
            for (a, b) in low.as_flattened_mut().iter_mut().zip(high.as_flattened_mut()) {
                u128::conditional_swap(a, b, turn(level));
            }
        }
    }
    (seeds(domain, &nodes), commit(domain, &tags).ct_eq(&message[DEPTH + 1]))
}

/// Replaces the nodes of a level with their children, and returns the left and the right ones.
fn branch<'a>(
    domain: &Domain,
    nodes: &'a mut [u128; LEAVES],
    level: usize,
) -> (&'a mut [u128], &'a mut [u128]) {
    let (left, right) = nodes[..2 << level].split_at_mut(1 << level);
    for (left, right) in left.iter_mut().zip(right.iter_mut()) {
        [*left, *right] = blocks(domain.hash("children", &[&left.to_le_bytes()]));
    }
    (left, right)
}

fn seeds(domain: &Domain, leaves: &[u128; LEAVES]) -> Seeds {
    let seed = |leaf: &u128| u128::from_le_bytes(domain.hash("seed", &[&leaf.to_le_bytes()]));
    Zeroizing::new(leaves.each_ref().map(seed))
}

fn tag(domain: &Domain, leaf: u128) -> Tag {
    blocks(domain.hash("tag", &[&leaf.to_le_bytes()]))
}

fn commit(domain: &Domain, tags: &[Tag; LEAVES]) -> [u128; 2] {
    let bytes = tags.map(|tag| tag.map(u128::to_le_bytes));
    blocks(domain.hash("tags", &[bytes.as_flattened().as_flattened()]))
}

fn sum(nodes: &[u128]) -> u128 {
    nodes.iter().fold(0, |sum, node| sum ^ node)
}

fn sum_tags(tags: &[Tag]) -> Tag {
    tags.iter().fold([0; 2], |sum, tag| [sum[0] ^ tag[0], sum[1] ^ tag[1]])
}

/// Reads two blocks.
pub(super) fn blocks(bytes: [u8; 32]) -> [u128; 2] {
    [0, 1].map(|block| u128::from_le_bytes(bytes.as_chunks().0[block]))
}
