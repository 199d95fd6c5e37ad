//! Adds up the negative balances in an encrypted list. Neither side sees a balance or its sign.

use hushmath_twoparty::hushmath_bfv::{Ciphertext, Context, Parameters, SecretKey, rand};
use hushmath_twoparty::{Key, LocalChannel, Party, Result, Shares, Side, local_channels};

fn main() -> Result<()> {
    // Balances have 12 bits. A test needs primes with two bits to spare.
    let parameters = Parameters::for_depth(0, 16)?;
    let (context, rng) = (&Context::new(&parameters)?, &mut rand::rng());
    let secret = &SecretKey::generate(context, rng)?;
    let public = &secret.public_key(rng)?;
    let prime = parameters.plaintext_moduli()[0];
    let balances = [250, -40, 0, -1300, 75].map(|x: i64| x.rem_euclid(prime as i64) as u64);
    let encrypted = public.encrypt(&context.encode(0, &balances)?, rng)?;

    // Both sides run this, and the server gets the encrypted total.
    let run = |side, channel: LocalChannel, key, inputs| -> Result<Option<Ciphertext>> {
        let mut party = Party::connect(side, channel, &[prime], b"overdrawn accounts")?;
        let slots = party.split(key, 0, 1, inputs)?;
        let balances = Shares::from_residues(vec![slots])?.slice(0..5);
        let overdrawn = party.is_negative(&balances, 12)?;
        let debts = party.select(&overdrawn, &balances)?;
        party.join(key, 0, &party.sum(&debts).residues()[0])
    };
    let [near, far] = local_channels();
    let bound = context.noise_model().fresh();
    let total = std::thread::scope(|scope| {
        scope.spawn(|| run(Side::KeyHolder, far, Key::KeyHolder { context, secret }, vec![]));
        run(Side::Server, near, Key::Server { context, public, bound }, vec![encrypted])
    })?;

    // A real server would release the total to a third party, who alone could read it.
    let total = total.map(|total| context.decode(&secret.decrypt(&total)?)).transpose()?;
    assert_eq!(total.map(|slots| slots[0]), Some(prime - 1340));
    Ok(())
}
