//! Key generation by the trusted dealer, and the packages that it hands to the players.
//!
//! A package is the parameters, the player's index, the seed of a, and then b and the player's
//! shares of s and s².

use hushmath_ring::{Basis, Ntt, Poly, Seed, Small};
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::bgv::{PublicKey, Scheme, times_p};
use crate::{Error, Parameters, Result};

/// Makes a key, and one secret package for each player, in order. The key itself is wiped.
///
/// Whoever sees all the packages can read every input.
pub fn deal(parameters: &Parameters, rng: &mut impl CryptoRng) -> Result<Vec<Zeroizing<Vec<u8>>>> {
    if !parameters.has_dealer() {
        return Err(Error::Misuse("these parameters are for players without a dealer"));
    }
    let basis = Basis::new(parameters.degree(), parameters.primes())?;
    let seed: Seed = rng.random();
    let secret = Poly::from_small(&basis, &Small::ternary(&basis, rng))?.into_ntt();
    let mut b = times_p(Poly::from_small(&basis, &Small::error(&basis, rng))?).into_ntt();
    b.sub_assign(&secret.product(&Poly::uniform(&basis, &seed, 0))?)?;

    let square = secret.product(&secret)?;
    let mut remainders = [secret, square];
    let package = |player: usize| {
        let mut package = Zeroizing::new(Vec::with_capacity(parameters.dealt_bytes()));
        package.extend(header(parameters, player));
        package.extend(seed);
        b.pack(&mut package);
        for remainder in &mut remainders {
            if player + 1 == parameters.players() {
                remainder.pack(&mut package);
            } else {
                // 128 spare bits make each residue uniform to within 2^-128.
                let bits = parameters.modulus_bits() as u16 + 128;
                let share = Poly::wide_uniform(&basis, bits, rng).into_ntt();
                remainder.sub_assign(&share)?;
                share.pack(&mut package);
            }
        }
        Ok(package)
    };
    (0..parameters.players()).map(package).collect()
}

impl Parameters {
    /// The length of each package that [`deal`] makes.
    pub fn dealt_bytes(&self) -> usize {
        header(self, 0).len() + size_of::<Seed>() + 3 * self.poly_bytes()
    }
}

/// One player's package, decoded.
pub(crate) struct Package {
    pub(crate) public_key: PublicKey,
    /// A hash of the public key.
    pub(crate) fingerprint: blake3::Hash,
    /// Shares of s and s².
    pub(crate) key_shares: [Poly<Ntt>; 2],
}

impl Package {
    pub(crate) fn read(scheme: &Scheme, player: usize, bytes: &[u8]) -> Result<Self> {
        let Scheme { parameters, basis, .. } = scheme;
        let body = bytes.strip_prefix(&header(parameters, player)[..]);
        let body = body.filter(|_| bytes.len() == parameters.dealt_bytes());
        let (seed, polys) = body.and_then(<[u8]>::split_first_chunk).ok_or(Error::Package)?;
        let (b, shares) = polys.split_at(parameters.poly_bytes());
        let (first, second) = shares.split_at(parameters.poly_bytes());

        let unpack = |bytes| Poly::unpack(basis, bytes).map_err(|_| Error::Package);
        let share = |bytes| {
            let mut share = unpack(bytes)?;
            share.classify();
            Ok::<_, Error>(share)
        };
        Ok(Self {
            public_key: PublicKey([unpack(b)?, Poly::uniform(basis, seed, 0)]),
            fingerprint: blake3::Hasher::new().update(seed).update(b).finalize(),
            key_shares: [share(first)?, share(second)?],
        })
    }
}

fn header(parameters: &Parameters, player: usize) -> Vec<u8> {
    [parameters.to_bytes(), vec![player as u8]].concat()
}
