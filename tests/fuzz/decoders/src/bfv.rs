//! Polynomials, and BFV's parameters, keys and ciphertexts.

use hushmath_bfv::{
    Ciphertext, Context, Error, Half, Parameters, Prepared, PublicKey, ReencryptionKey,
    RelinearizationKey, RerandomizedKey, Rotation, RotationKey, SecretKey, SeededCiphertext,
    ShareRequest,
};
use hushmath_mutation::Target;
use hushmath_ring::{Basis, Ntt, Poly, primes_below};

use crate::{MIB, leaked, seeded};

/// Each value has one encoding, and whatever decodes can be computed with.
pub fn bfv() -> Target {
    let (context, rng) = (leaked(Context::new(&small()).unwrap()), &mut seeded());
    let secret = leaked(SecretKey::generate(context, rng).unwrap());
    let public = leaked(secret.public_key(rng).unwrap());
    let plain = leaked(context.encode(1, &[5, 6]).unwrap());
    let fresh = leaked(public.encrypt(plain, rng).unwrap());
    let square = leaked(fresh.multiply(fresh).unwrap());
    let mut lowered = fresh.clone();
    lowered.switch_down(1).unwrap();
    let relinearization = leaked(secret.relinearization_key(rng).unwrap());
    let rerandomized = relinearization.rerandomize(public, rng).unwrap();
    let rotations = [Rotation::Columns(3), Rotation::SwapRows]
        .map(|rotation| secret.rotation_key(rotation, rng).unwrap().to_bytes());
    let reencryption = leaked(secret.reencryption_key(public, rng).unwrap());
    let bound = context.noise_model().fresh();
    let prepared = fresh.clone().prepare(public, bound, rng).unwrap();
    let (_, request) = fresh.clone().into_share(public, bound, 4, rng).unwrap();
    let parameters = [0, 1, 2].map(|depth| Parameters::for_depth(depth, 20).unwrap().to_bytes());

    polynomials()
        .with_exact("parameters", parameters, |bytes| {
            Parameters::from_bytes(bytes).map(|parameters| parameters.to_bytes())
        })
        .with_exact("secret key", [secret.to_bytes()], |bytes| {
            let key = SecretKey::from_bytes(context, bytes)?;
            key.decrypt(fresh).unwrap();
            Ok::<_, Error>(key.to_bytes().to_vec())
        })
        .with_exact("public key", [public.to_bytes()], |bytes| {
            let key = PublicKey::from_bytes(context, bytes)?;
            assert!(key.encrypt(plain, &mut seeded()).is_ok());
            Ok::<_, Error>(key.to_bytes())
        })
        .with_exact("relinearization key", [relinearization.to_bytes()], |bytes| {
            let key = RelinearizationKey::from_bytes(context, bytes)?;
            square.clone().relinearize(&key).unwrap();
            Ok::<_, Error>(key.to_bytes())
        })
        .with_exact("rerandomized key", [rerandomized.to_bytes()], |bytes| {
            let key = RerandomizedKey::from_bytes(context, bytes)?;
            key.relinearize(&mut square.clone()).unwrap();
            Ok::<_, Error>(key.to_bytes())
        })
        .with_exact("rotation key", rotations, |bytes| {
            let key = RotationKey::from_bytes(context, bytes)?;
            fresh.clone().rotate(&key).unwrap();
            Ok::<_, Error>(key.to_bytes())
        })
        .with_exact("re-encryption key", [reencryption.to_bytes()], |bytes| {
            let key = ReencryptionKey::from_bytes(context, bytes)?;
            fresh.clone().reencrypt(&key).unwrap();
            Ok::<_, Error>(key.to_bytes())
        })
        .with_exact(
            "seeded ciphertext",
            [secret.encrypt_seeded(plain, rng).unwrap().to_bytes()],
            |bytes| {
                let read = SeededCiphertext::from_bytes(context, bytes)?;
                secret.decrypt(&read.clone().into_ciphertext()).unwrap();
                Ok::<_, Error>(read.to_bytes())
            },
        )
        .with_exact("prepared ciphertext", [prepared.to_bytes()], |bytes| {
            let read = Prepared::from_bytes(context, bytes)?;
            let _ = read.complete(fresh.clone());
            Ok::<_, Error>(read.to_bytes())
        })
        .with_exact("half", [prepared.half().to_bytes()], |bytes| {
            let half = Half::from_bytes(context, bytes)?;
            let mask = context.encode(half.modulus_index(), &[]).unwrap();
            assert!(half.reencrypt(reencryption, public, &mask, &mut seeded()).is_ok());
            Ok::<_, Error>(half.to_bytes())
        })
        .with_exact("request for a share", [request.to_bytes()], |bytes| {
            let request = ShareRequest::from_bytes(context, bytes)?;
            secret.share(&request).unwrap();
            Ok::<_, Error>(request.to_bytes())
        })
        .with_exact("ciphertext", [fresh, square, &lowered].map(Ciphertext::to_bytes), |bytes| {
            let read = Ciphertext::from_bytes(context, bytes)?;
            context.decode(&secret.decrypt(&read).unwrap()).unwrap();
            // These refuse some shapes, and must panic on none.
            let _ = read.multiply(fresh);
            let _ = fresh.clone().add_assign(&read);
            let _ = read.clone().relinearize(relinearization);
            let _ = read.clone().reencrypt(reencryption);
            Ok::<_, Error>(read.to_bytes())
        })
}

pub(crate) fn small() -> Parameters {
    Parameters::insecure_new(256, &[65537, 786_433], &[45; 4], &[45; 2]).unwrap()
}

fn polynomials() -> Target {
    let primes = [17, 49].map(|bits| primes_below(1 << bits, 256).next().unwrap());
    let basis = Basis::new(256, &primes).unwrap();
    let packed = |poly: Poly<Ntt>| {
        let mut bytes = Vec::new();
        poly.pack(&mut bytes);
        bytes
    };
    let seed = packed(Poly::uniform(&basis, &[1; 32], 0));
    Target::new(MIB)
        .with_exact("polynomial", [seed], move |bytes| Poly::unpack(&basis, bytes).map(packed))
}
