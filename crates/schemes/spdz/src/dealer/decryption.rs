//! Distributed decryption of products, and the two ways of turning one into shares.
//!
//! A cheater can add what it likes to a plaintext. Sacrifice and the MAC check catch that later.

use bytes::Bytes;
use hushmath_ring::{Coefficients, Ntt, Poly};
use rayon::prelude::*;

use super::Joint;
use crate::bgv::{Ciphertext, Scheme, sum_packed};
use crate::field::{Field, Secrets};
use crate::network::Network;
use crate::random::Prg;
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::witness::lift;
use crate::{Channel, Result};

pub(crate) struct Decryptor<'a, C> {
    pub(crate) network: &'a mut Network<C>,
    pub(crate) scheme: &'a Scheme,
    pub(crate) key_shares: &'a [Poly<Ntt>; 2],
    pub(crate) random: &'a mut Prg,
}

impl<C: Channel> Decryptor<'_, C> {
    /// Runs SPDZ's Reshare on a·b. It makes a·b + f public, and returns shares and a fresh
    /// ciphertext of a·b.
    pub(crate) fn reshare(&mut self, a: &Joint, b: &Joint, f: Joint) -> Result<Joint> {
        let (scheme, first) = (self.scheme, self.network.me == 0);
        let mut product = a.ciphertext.product(&b.ciphertext)?;
        product.iter_mut().zip(&f.ciphertext.0).try_for_each(|(part, f)| part.add_assign(f))?;
        let partial = partial(scheme, self.key_shares, first, &product, self.random)?;
        #[cfg(test)]
        let partial = tamper(Point::Reshare, partial);

        let publish = |_, plaintext: Secrets| Field::encode(plaintext.iter().copied());
        let masked = self.decrypt(&[partial], publish, scheme.basis.degree())?.remove(0);

        let Joint { mut ciphertext, mut share } = f;
        ciphertext.0.iter_mut().for_each(Poly::negate);
        let mut masked_poly = lift(&scheme.basis, &masked)?;
        masked_poly.declassify();
        ciphertext.0[0].add_assign(&masked_poly.into_ntt())?;
        for (share, masked) in share.iter_mut().zip(masked) {
            *share = if first { masked - *share } else { -*share };
        }
        Ok(Joint { ciphertext, share })
    }

    /// Returns the coefficients of this player's share of each value's MAC, which is the value
    /// times the MAC key.
    ///
    /// These need no ciphertext, and so no proof: each player takes a random share out of its partial
    /// decryption, and the collector adds what is left to its own.
    pub(crate) fn macs(&mut self, key: &Ciphertext, values: &[Joint]) -> Result<Vec<Secrets>> {
        let (scheme, key_shares, first) = (self.scheme, self.key_shares, self.network.me == 0);
        let withhold = |(value, random): (&Joint, &mut Prg)| {
            let product = value.ciphertext.product(key)?;
            let mut partial = partial(scheme, key_shares, first, &product, random)?;
            let share = random.fields(scheme.basis.degree());
            partial.sub_assign(&lift(&scheme.basis, &share)?)?;
            Ok((partial, share))
        };
        let mut generators = self.random.fork(values.len());
        let work = values.par_iter().zip(&mut generators);
        let (partials, mut shares): (Vec<_>, Vec<Secrets>) =
            work.map(withhold).collect::<Result<_>>()?;
        #[cfg(test)]
        let partials = tamper(Point::Macs, partials);

        let keep = |index: usize, rest: Secrets| {
            shares[index].iter_mut().zip(rest.iter()).for_each(|(share, &rest)| *share += rest);
            Vec::new()
        };
        self.decrypt(&partials, keep, 0)?;
        Ok(shares)
    }

    /// Sends the partial decryptions of each ciphertext to one player, the collector, who adds them
    /// up. It then broadcasts the `length` field elements that `publish` makes of the plaintext.
    fn decrypt(
        &mut self,
        partials: &[Poly<Coefficients>],
        mut publish: impl FnMut(usize, Secrets) -> Vec<u8>,
        length: usize,
    ) -> Result<Vec<Vec<Field>>> {
        // Partial decryptions of two different ciphertexts would add up to a multiple of a key share.
        self.network.confirm()?;
        let scheme = self.scheme;
        let pack = |index: usize| {
            let mut bytes = Vec::new();
            partials[index].pack(&mut bytes);
            Ok(bytes)
        };
        let combine = |index, parts: &[Bytes]| {
            let sum = sum_packed(&scheme.basis, parts.iter().map(AsRef::as_ref))?;
            Ok(publish(index, scheme.plaintext(sum)))
        };
        let accept = |_, bytes: &[u8], collector| Field::decode(bytes, collector);
        self.network.aggregate(partials.len(), pack, combine, length * Field::BYTES, accept)
    }
}

/// One player's part of c0 + s·c1 + s²·c2, flooded so that the sum says nothing about s.
pub(crate) fn partial(
    scheme: &Scheme,
    [s, s_squared]: &[Poly<Ntt>; 2],
    first: bool,
    [c0, c1, c2]: &[Poly<Ntt>; 3],
    random: &mut Prg,
) -> Result<Poly<Coefficients>> {
    let mut part = Poly::sum_of_products(&scheme.basis, &[(c1, s), (c2, s_squared)])?;
    if first {
        part.add_assign(c0)?;
    }
    let mut part = part.into_coefficients();
    part.add_assign(&scheme.flood(random))?;
    Ok(part)
}
