//! The negacyclic transform beside the crate `tfhe-ntt`.

#[path = "../../race/mod.rs"]
mod race;

use hushmath_compare::ntt::{self, Instructions};

fn main() {
    let mut criterion = race::criterion();
    for degree in ntt::DEGREES {
        for (instructions, suffix) in [(Instructions::Best, ""), (Instructions::Avx2, " with AVX2")]
        {
            let Some([ours, peers]) = ntt::operations(instructions, degree) else { continue };
            for (ours, peer) in ours.iter().zip(&peers) {
                let name = format!("{}{suffix}, N = {degree}", ours.name);
                race::race(&mut criterion, &name, ours.bare(), "tfhe-ntt", peer.bare());
            }
        }
    }
    criterion.final_summary();
}
