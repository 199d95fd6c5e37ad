//! The Rust contenders of `make compare`. `benches/compare/contender.py` describes what they read
//! and write.

use std::error::Error;
use std::{env, io};

use hushmath_compare::ntt::Instructions;
use hushmath_compare::{Operation, bfv, fhe_rs, ntt, slots};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "give one of: settings, hushmath-ntt[-avx2] N, tfhe-ntt[-avx2] N, \
                     hushmath-bfv N T BITS, fhe N T BITS, hushmath-paillier BITS (with the feature `she`)";

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let name = arguments.next().ok_or(USAGE)?;
    let numbers = arguments.map(|text| Ok(text.parse()?)).collect::<Result<Vec<usize>>>()?;
    match (name.as_str(), numbers.as_slice()) {
        ("settings", []) => {
            println!("{}", settings());
            Ok(())
        }
        ("hushmath-ntt", &[degree]) => serve_ntt(Instructions::Best, degree, 0),
        ("tfhe-ntt", &[degree]) => serve_ntt(Instructions::Best, degree, 1),
        ("hushmath-ntt-avx2", &[degree]) => serve_ntt(Instructions::Avx2, degree, 0),
        ("tfhe-ntt-avx2", &[degree]) => serve_ntt(Instructions::Avx2, degree, 1),
        ("hushmath-bfv", &[degree, t, bits]) if t as u64 == slots::T => {
            let parameters = bfv::settings()
                .into_iter()
                .find(|p| p.degree() == degree && p.ciphertext_modulus_bits() as usize == bits)
                .ok_or("that is none of the settings")?;
            serve(&bfv::operations(&parameters), "", Some(width(parameters.ciphertext_moduli())))
        }
        ("fhe", &[degree, t, bits]) if t as u64 == slots::T => {
            let parameters = fhe_rs::parameters(degree, bits);
            let setting = format!("{} primes", parameters.moduli().len());
            serve(&fhe_rs::operations(&parameters), &setting, Some(width(parameters.moduli())))
        }
        #[cfg(feature = "she")]
        ("hushmath-paillier", &[bits])
            if bits == hushmath_compare::paillier::PARAMETERS.modulus_bits() =>
        {
            serve(&hushmath_compare::paillier::operations(), "", None)
        }
        _ => Err(USAGE.into()),
    }
}

fn settings() -> Value {
    let bfv = bfv::settings().map(|p| json!([p.degree(), slots::T, p.ciphertext_modulus_bits()]));
    json!({ "ntt": ntt::DEGREES.map(|degree| [degree]), "bfv": bfv, "kernel": hushmath_ring::kernel_name() })
}

fn width(primes: &[u64]) -> u32 {
    primes.iter().map(|&prime| (prime as f64).log2()).sum::<f64>().round() as u32
}

fn serve_ntt(instructions: Instructions, degree: usize, side: usize) -> Result<()> {
    let sides = ntt::operations(instructions, degree).ok_or("this processor has no AVX2")?;
    serve(&sides[side], "", None)
}

fn serve(operations: &[Operation], setting: &str, bits: Option<u32>) -> Result<()> {
    let offer = |o: &Operation| json!({ "operation": o.name, "setting": setting, "bits": bits });
    println!("{}", operations.iter().map(offer).collect::<Value>());
    for line in io::stdin().lines() {
        let (index, calls): (usize, usize) = serde_json::from_str(&line?)?;
        let operation = operations.get(index).ok_or("no such operation")?;
        let least = (0..calls).map(|_| operation.checked()).min().ok_or("no calls")?;
        println!("{}", least.as_secs_f64());
    }
    Ok(())
}
