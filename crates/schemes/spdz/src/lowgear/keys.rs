//! A proven key for each player, and products of two players' secrets under those keys.

use hushmath_ring::{Ntt, Poly, Small};
use rayon::prelude::*;

use crate::bgv::{Ciphertext, PublicKey, Scheme, times_p};
use crate::context::Context;
use crate::field::{Field, Secrets};
use crate::proof::{Keys, Proven, Shape, Source};
use crate::random::Prg;
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::witness::lift;
use crate::{Channel, Error, Result};

/// Every player's public key, and this player's secret key.
pub(crate) struct OwnKeys {
    public: Vec<PublicKey>,
    secret: Poly<Ntt>,
}

/// This player's shares of the two products that it has with one peer, as coefficients. A list is
/// empty if there is no such product.
#[derive(Default)]
pub(crate) struct Pair {
    /// Its share of its own factor times the peer's plaintext.
    pub(crate) withheld: Secrets,
    /// Its share of the peer's factor times its own plaintext.
    pub(crate) received: Secrets,
}

impl OwnKeys {
    /// Tosses each key's a, and has its owner prove that b + s·a is p times a short error, for a
    /// short s. Under any other key, no flood would hide the factor in a reply.
    ///
    /// Under the key (0, a), the second part of a ciphertext is a·v + p·e, which is such a b for s =
    /// -v. So the proof for ciphertexts serves for keys, and doubles them likewise.
    pub(crate) fn generate(context: &mut Context<impl Channel>) -> Result<Self> {
        let seed = context.network.toss_coins(&mut context.random)?.seed();
        let basis = context.scheme.basis.clone();
        let blank =
            |player| PublicKey([Poly::zero(&basis), Poly::uniform(&basis, &seed, player as u64)]);
        let mut public: Vec<_> = (0..context.network.players).into_par_iter().map(blank).collect();
        let Proven { ciphertexts, witness, .. } =
            context.prove(Keys::Own(&public), Shape::Key, &[Source::Everyone])?.remove(0);
        for (key, Ciphertext([_, b])) in public.iter_mut().zip(ciphertexts) {
            key.0[0] = b;
        }
        let witness = witness.ok_or(Error::Misuse("every player contributes a key"))?;
        let [_, mut secret, _] = witness.to_polys(&basis)?;
        secret.scale(|q| q.negate(2));
        Ok(Self { public, secret: secret.into_ntt() })
    }

    /// Has every player encrypt `count` random plaintexts under its own key, and prove them.
    pub(crate) fn prove(
        &self,
        context: &mut Context<impl Channel>,
        shape: Shape,
        count: usize,
    ) -> Result<Vec<Proven>> {
        context.prove(Keys::Own(&self.public), shape, &vec![Source::Everyone; count])
    }

    /// In one round, each player that `has_factor` multiplies the proven ciphertext of every peer by
    /// it. This player's factor has N coefficients, or none. Returns a pair for each player.
    pub(crate) fn multiply(
        &self,
        context: &mut Context<impl Channel>,
        ciphertexts: &[Ciphertext],
        factor: &[Field],
        has_factor: impl Fn(usize) -> bool + Sync,
    ) -> Result<Vec<Pair>> {
        let Context { network, scheme, random } = context;
        let (me, scheme) = (network.me, &*scheme);
        let factor = has_factor(me).then(|| lift(&scheme.basis, factor)).transpose()?;
        let factor = factor.map(Poly::into_ntt);
        let reply_to = |(peer, random): (usize, &mut Prg)| match &factor {
            Some(factor) if peer != me => {
                let (reply, withheld) =
                    reply(scheme, &self.public[peer], &ciphertexts[peer], factor, random)?;
                Ok((reply.pack(), withheld))
            }
            _ => Ok(Default::default()),
        };
        let mut generators = random.fork(network.players);
        let (replies, withheld): (Vec<_>, Vec<Secrets>) =
            generators.par_iter_mut().enumerate().map(reply_to).collect::<Result<_>>()?;
        #[cfg(test)]
        let replies = {
            let ciphertexts: Vec<_> = ciphertexts.iter().map(Ciphertext::pack).collect();
            tamper(Point::Replies, (replies, ciphertexts)).0
        };

        let bytes = scheme.parameters.ciphertext_bytes();
        let length = |peer| usize::from(peer != me && has_factor(peer)) * bytes;
        let replies = network.scatter(replies, length)?;
        let decrypt = |(peer, (reply, withheld)): (usize, (bytes::Bytes, Secrets))| {
            if reply.is_empty() {
                return Ok(Pair { withheld, ..Pair::default() });
            }
            let Ciphertext([c0, mut noisy]) = Ciphertext::unpack(&scheme.basis, &reply, peer)?;
            noisy.mul_assign(&self.secret)?;
            noisy.add_assign(&c0)?;
            Ok(Pair { withheld, received: scheme.plaintext(noisy.into_coefficients()) })
        };
        replies.into_par_iter().zip(withheld).enumerate().map(decrypt).collect()
    }
}

/// Multiplies a ciphertext by `factor`, and takes a random share out, which it returns too.
///
/// A fresh encryption with flooding noise carries that share. Its second part hides the factor by
/// ring-LWE, and the flood hides it in c0 + s·c1.
pub(crate) fn reply(
    scheme: &Scheme,
    PublicKey([b, a]): &PublicKey,
    Ciphertext([c0, c1]): &Ciphertext,
    factor: &Poly<Ntt>,
    random: &mut Prg,
) -> Result<(Ciphertext, Secrets)> {
    let basis = &scheme.basis;
    let withheld = random.fields(basis.degree());
    let mut flood = scheme.flood(random);
    flood.sub_assign(&lift(basis, &withheld)?)?;
    let v = Poly::from_small(basis, &Small::ternary(basis, random))?.into_ntt();
    let error = times_p(Poly::from_small(basis, &Small::error(basis, random))?);

    let mut parts = [flood.into_ntt(), error.into_ntt()];
    for (part, (key, term)) in parts.iter_mut().zip([(b, c0), (a, c1)]) {
        part.add_assign(&Poly::sum_of_products(basis, &[(key, &v), (term, factor)])?)?;
        part.declassify();
    }
    Ok((Ciphertext(parts), withheld))
}
