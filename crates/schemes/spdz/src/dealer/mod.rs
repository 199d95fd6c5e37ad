//! Preprocessing under one key, which a dealer has made and shared out.
//!
//! A run of triples takes three proven ciphertexts and a run of masks one. Runs of both kinds share
//! proofs.

pub(crate) mod decryption;
pub(crate) mod package;

use hushmath_ring::{Ntt, Poly};
use rayon::prelude::*;
use zeroize::Zeroizing;

use self::decryption::Decryptor;
use self::package::Package;
use crate::bgv::{Ciphertext, PublicKey};
use crate::context::Context;
use crate::field::Secrets;
use crate::parameters::PROOF_BATCH;
use crate::proof::{Keys, Proven, Shape, Source};
use crate::share::{Shares, collect_zeroizing};
use crate::stock::{Batch, Runs, Triple};
use crate::{Channel, Check, Field, Result, Share};

/// What a player keeps of the dealer's key.
pub(crate) struct Dealt {
    public_key: PublicKey,
    key_shares: [Poly<Ntt>; 2],
    encrypted_mac_key: Ciphertext,
}

/// A proven ciphertext under the dealer's key.
pub(crate) struct Joint {
    pub(crate) ciphertext: Ciphertext,
    /// The coefficients of this player's additive share of the plaintext.
    pub(crate) share: Secrets,
}

impl Dealt {
    /// Checks that all players hold one public key, and makes the MAC key. Returns this player's
    /// share of that too.
    pub(crate) fn start(
        context: &mut Context<impl Channel>,
        package: Package,
    ) -> Result<(Self, Zeroizing<Field>)> {
        let Package { public_key, fingerprint, key_shares } = package;
        let theirs =
            context.network.broadcast(fingerprint.as_bytes().to_vec(), |_| blake3::OUT_LEN)?;
        Check::PublicKey.require(theirs.iter().all(|theirs| fingerprint == theirs[..]))?;

        let key = context.prove(Keys::Joint(&public_key), Shape::Constant, &[Source::Everyone])?;
        let Joint { ciphertext, share } = Joint::all(key).remove(0);
        Ok((Self { public_key, key_shares, encrypted_mac_key: ciphertext }, share[0].into()))
    }

    /// Makes as many of the runs as one proof covers, triples first.
    pub(crate) fn batch(&self, context: &mut Context<impl Channel>, runs: &Runs) -> Result<Batch> {
        let triples = (0..runs.triples).flat_map(|_| [Source::Everyone; 3]);
        let masks = runs.masks.iter().enumerate();
        let masks = masks.flat_map(|(owner, &runs)| (0..runs).map(move |_| Source::Only(owner)));
        let sources: Vec<_> = triples.chain(masks).take(PROOF_BATCH).collect();
        let proven = context.prove(Keys::Joint(&self.public_key), Shape::Full, &sources)?;
        let mut proven = Joint::all(proven).into_iter();

        let Context { network, scheme, random } = context;
        let mut decryptor = Decryptor { network, scheme, key_shares: &self.key_shares, random };
        let joint = sources.iter().filter(|&&source| source == Source::Everyone).count();
        let mut values: Vec<Joint> = Vec::with_capacity(sources.len());
        for (index, next) in proven.by_ref().take(joint).enumerate() {
            // Every third ciphertext masks the product of the two before it, and is replaced by
            // that product.
            let value = match &values[..] {
                [.., a, b] if index % 3 == 2 => decryptor.reshare(a, b, next)?,
                _ => next,
            };
            values.push(value);
        }
        values.extend(proven);

        let macs = decryptor.macs(&self.encrypted_mac_key, &values)?;
        let slots = &scheme.slots;
        let authenticate = |(value, macs): (Joint, _)| {
            let (values, macs) = (slots.evaluate(value.share), slots.evaluate(macs));
            let pairs = values.iter().zip(macs.iter());
            collect_zeroizing(values.len(), pairs.map(|(&value, &mac)| Share { value, mac }))
        };
        let shares: Vec<Shares> = values.into_par_iter().zip(macs).map(authenticate).collect();

        // The second half of each run is sacrificed for the first.
        let half = scheme.parameters.triples_per_run();
        let halves = |first: usize| {
            let runs = shares[..joint].as_chunks().0.iter();
            let triples = runs.flat_map(|[a, b, c]| {
                (first..first + half).map(|i| Triple { a: a[i], b: b[i], c: c[i] })
            });
            collect_zeroizing(joint / 3 * half, triples)
        };
        let (kept, spent) = (halves(0), halves(half));
        let masks = sources.into_iter().zip(shares).filter_map(|(source, shares)| match source {
            Source::Only(owner) => Some((owner, shares)),
            Source::Everyone => None,
        });
        Ok(Batch { kept, spent, masks: masks.collect() })
    }
}

impl Joint {
    pub(crate) fn all(proven: Vec<Proven>) -> Vec<Self> {
        let joint = |Proven { mut ciphertexts, share, .. }| Self {
            ciphertext: ciphertexts.remove(0),
            share,
        };
        proven.into_iter().map(joint).collect()
    }
}
