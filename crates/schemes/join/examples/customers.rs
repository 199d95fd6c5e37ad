//! Two banks find where their customers go in a common table, with a server and a dealer to help.

use std::ops::ControlFlow;

use hushmath_join::{Helper, Join, LastHelper, Ledger, Party, Result};

fn main() -> Result<()> {
    // Real seeds are secret and random, and each belongs to one member and one join.
    let (server_seed, dealer_seed, bank_seeds) = ([1; 32], [2; 32], [[3; 32], [4; 32]]);
    let progress = &mut |_| ControlFlow::Continue(());

    // Each bank has at most three customers, so six positions are enough.
    let join = Join::new([7; 32], 6);
    let server = Helper::new(&join, &server_seed);
    let dealer = LastHelper::new(&join, &dealer_seed);
    let tokens = dealer.keep_tokens(server.first_tokens(progress)?, progress)?;
    let mut ledger = Ledger::new(&join, Vec::new())?;

    let mut positions = Vec::new();
    for (seed, customers) in bank_seeds.iter().zip([["ann", "bo", "cy"], ["di", "ann", "ed"]]) {
        let bank = Party::new(&join, seed, 2, 3)?;
        let (to_server, to_dealer) = (bank.grant(0), bank.grant(1));
        let blinded = bank.blind(customers.iter(), progress)?;

        let forwarded = server.forward(&to_server, blinded, progress)?;
        let assigned = ledger.assign(&dealer.tags(&to_dealer, forwarded, progress)?)?;
        let encrypted = dealer.encrypt(&to_dealer, &server.base(), &tokens, &assigned, progress)?;
        let reply = server.reply(&to_server, encrypted, progress)?;

        positions.push(bank.positions(&reply, progress)?);
    }

    // Ann has the same position at both banks, and nobody else shares one.
    assert_eq!(positions[0][0], positions[1][1]);
    assert_eq!(positions[0].iter().filter(|p| positions[1].contains(p)).count(), 1);
    println!("{positions:?}");
    Ok(())
}
