//! Patterns of durable state that every role uses.

use hushmath_proto::Ending;
use hushmath_proto::ending::Kind;
use hushmath_store::{JobId, Reader, Store, Writer};
use prost::Message;
use zeroize::Zeroizing;

use crate::{Error, Result};

/// Decodes a message that this member stored. The store has checked its checksum and version.
pub fn decode<M: Message + Default>(stored: &[u8]) -> Result<M> {
    M::decode(stored).map_err(|error| {
        Error::temporary(format!("stored state is unreadable ({error})"))
            .with_remedy("restore the home from a backup")
    })
}

/// Encodes for the store the ending that a job has at this time.
pub fn ending(kind: Kind, cause: impl ToString, time: u64) -> Vec<u8> {
    Ending { kind: kind.into(), cause: cause.to_string(), time, cancellation: None }.encode_to_vec()
}

/// Opens an object, which `write` and `commit` first make if there is none. If two callers race,
/// both get the object that was durable first.
pub fn object_made_once(
    store: &Store,
    job: &JobId,
    kind: &str,
    owner: &str,
    write: impl FnOnce(&mut Writer) -> Result<()>,
    commit: impl FnOnce(Writer) -> Result<()>,
) -> Result<Reader> {
    if let Some(existing) = store.object(job, kind, owner)? {
        return Ok(existing);
    }
    let mut writer = store.create(job, kind, owner)?;
    write(&mut writer)?;
    commit(writer)?;
    Ok(store.existing_object(job, kind, owner)?)
}

/// Opens an object whose two records are a secret key and its public key. `make` generates them if
/// there is no such object.
pub fn key_pair_made_once(
    store: &Store,
    job: &JobId,
    kind: &str,
    owner: &str,
    make: impl FnOnce() -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)>,
) -> Result<Reader> {
    let write = |keys: &mut Writer| {
        let (secret, published) = make()?;
        keys.append(&secret)?;
        Ok(keys.append(&published)?)
    };
    object_made_once(store, job, kind, owner, write, |keys| Ok(keys.commit().map(drop)?))
}
