//! The kinds of object that the life cycle knows. What a coordinator computes from the uploads has
//! kinds of the protocol's own. Homes keep these names, so none may change.

/// A party's upload, owned by the attempt that its `AcceptedInput` names.
pub const INPUT: &str = "input";
/// The key holder's signed public key, followed by the evaluation keys. Without an owner, it is
/// what the job's only receiver published.
pub const KEYS: &str = "keys";
/// A receiver's signed public key, where a key holder re-encrypts to it.
pub const RECEIVER_KEY: &str = "receiver-key";
/// What format version 1 stored in place of [`RECEIVER_KEY`]: that key, followed by the common
/// secret encrypted to it.
pub const REENCRYPTION: &str = "reencryption";
/// A receiver's reply.
pub const REPLY: &str = "reply";
/// A joined party's grants to the helpers, followed by its blinded row keys.
pub const KEY_LIST: &str = "key-list";
/// A joined party's encrypted positions.
pub const POSITIONS: &str = "positions";
/// The seed of all that a helper of the join draws.
pub const JOIN_SEED: &str = "join-seed";
/// The tokens of the join's last helper.
pub const JOIN_TOKENS: &str = "join-tokens";
/// The tags that the last helper first saw in the list of the party that owns the object.
pub const JOIN_TAGS: &str = "join-tags";

/// The kinds that a coordinator does not compute from the uploads.
pub const PRIMARY_KINDS: [&str; 7] =
    [INPUT, KEYS, RECEIVER_KEY, REENCRYPTION, KEY_LIST, POSITIONS, JOIN_SEED];
