//! The common secret, and the keys made from it.

use hushmath_bfv::{Context, Rotation, SecretKey};
use hushmath_identity::PublicKey;
use rand::CryptoRng;
use zeroize::Zeroizing;

use crate::{Error, Purpose};

/// Whom a job's key holder serves.
#[derive(Clone, Debug)]
pub struct Terms {
    /// The job's id, which is a hash of the keys below among the rest.
    pub job: [u8; 32],
    /// The one member that may be given re-encryption keys.
    pub server: PublicKey,
    /// The members that results may be re-encrypted to.
    pub receivers: Vec<PublicKey>,
}

impl Terms {
    /// The encoded key in `signed`, if `caller` may have a re-encryption key to it.
    pub fn receivers_key<'a>(
        &self,
        caller: &PublicKey,
        receiver: &PublicKey,
        signed: &'a [u8],
    ) -> Result<&'a [u8], Error> {
        if *caller != self.server {
            return Err(Error::NotTheServer);
        }
        if !self.receivers.contains(receiver) {
            return Err(Error::NotAReceiver);
        }
        Purpose::Receiver.verify_bytes(receiver, &self.job, signed)
    }
}

/// The keys that a job's joint step needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EvaluationKeys {
    /// Whether it multiplies ciphertexts.
    pub relinearization: bool,
    /// The rotations that it applies.
    pub rotations: Vec<Rotation>,
}

impl EvaluationKeys {
    /// How many keys that is.
    pub fn count(&self) -> usize {
        usize::from(self.relinearization) + self.rotations.len()
    }
}

/// Holds one job's common secret key.
#[derive(Debug)]
pub struct KeyHolder {
    terms: Terms,
    context: Context,
    secret: SecretKey,
}

impl KeyHolder {
    /// Makes a new common secret.
    pub fn generate(
        terms: Terms,
        context: &Context,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, Error> {
        Ok(KeyHolder {
            terms,
            context: context.clone(),
            secret: SecretKey::generate(context, rng)?,
        })
    }

    /// Takes up the secret that [`KeyHolder::secret`] gave.
    pub fn restore(terms: Terms, context: &Context, secret: &[u8]) -> Result<Self, Error> {
        Ok(KeyHolder {
            terms,
            context: context.clone(),
            secret: SecretKey::from_bytes(context, secret)?,
        })
    }

    /// The common secret, to be stored before any key made from it is handed out.
    pub fn secret(&self) -> Zeroizing<Vec<u8>> {
        self.secret.to_bytes()
    }

    /// A common public key, to be signed for [`Purpose::Common`].
    pub fn public_key(&self, rng: &mut impl CryptoRng) -> Result<Vec<u8>, Error> {
        Ok(self.secret.public_key(rng)?.to_bytes())
    }

    /// The relinearization key if it is `wanted`, and then each rotation key, one at a time.
    pub fn evaluation_keys<R: CryptoRng>(
        self,
        wanted: &EvaluationKeys,
        mut rng: R,
    ) -> impl Iterator<Item = Result<Vec<u8>, Error>> + use<R> {
        let rotations = wanted
            .relinearization
            .then_some(None)
            .into_iter()
            .chain(wanted.rotations.clone().into_iter().map(Some));
        rotations.map(move |rotation| match rotation {
            Some(rotation) => Ok(self.secret.rotation_key(rotation, &mut rng)?.to_bytes()),
            None => Ok(self.secret.relinearization_key(&mut rng)?.to_bytes()),
        })
    }

    /// The key that re-encrypts to `signed`, a public key of `receiver`, as `caller` asks.
    pub fn reencryption_key(
        &self,
        caller: &PublicKey,
        receiver: &PublicKey,
        signed: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>, Error> {
        let key = self.terms.receivers_key(caller, receiver, signed)?;
        let key = hushmath_bfv::PublicKey::from_bytes(&self.context, key)?;
        Ok(self.secret.reencryption_key(&key, rng)?.to_bytes())
    }
}

#[cfg(test)]
mod tests {
    use hushmath_bfv::Parameters;
    use hushmath_identity::Identity;

    use super::*;

    #[test]
    fn reencryption_keys_go_only_to_the_server_for_a_key_that_a_receiver_signed() {
        let (context, rng) =
            (Context::new(&Parameters::for_depth(0, 8).unwrap()).unwrap(), &mut rand::rng());
        let [server, receiver, party] = [(); 3].map(|()| Identity::generate());
        let terms = Terms {
            job: [1; 32],
            server: server.public_key(),
            receivers: vec![receiver.public_key()],
        };
        let holder = KeyHolder::generate(terms, &context, rng).unwrap();
        let key = SecretKey::generate(&context, rng).unwrap().public_key(rng).unwrap();
        let mut ask = |caller: &Identity, owner: &Identity, signed: &[u8]| {
            holder.reencryption_key(&caller.public_key(), &owner.public_key(), signed, rng).err()
        };

        let honest = Purpose::Receiver.sign(&receiver, &[1; 32], &key);
        assert_eq!(ask(&server, &receiver, &honest), None);
        assert_eq!(ask(&receiver, &receiver, &honest), Some(Error::NotTheServer));
        assert_eq!(
            ask(&server, &party, &Purpose::Receiver.sign(&party, &[1; 32], &key)),
            Some(Error::NotAReceiver)
        );
        let mut altered = honest.clone();
        altered[100] ^= 1;
        let made_up = Purpose::Receiver.sign(&server, &[1; 32], &key);
        let other_job = Purpose::Receiver.sign(&receiver, &[2; 32], &key);
        let other_purpose = Purpose::Common.sign(&receiver, &[1; 32], &key);
        for signed in [altered, made_up, other_job, other_purpose, Vec::new()] {
            assert_eq!(ask(&server, &receiver, &signed), Some(Error::BadSignature));
        }
    }
}
