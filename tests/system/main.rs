//! The programs as users run them: real processes, on loopback.

#![allow(clippy::panic, clippy::unwrap_used)]

#[cfg(feature = "tfhe")]
mod aes;
mod calls;
mod commands;
mod examples;
mod harness;
mod input_files;
mod join;
mod life_cycle;
mod lite;
mod manual;
mod mkbfv;
mod operations;
mod plan;
mod pool;
mod refusals;
mod report;
mod sgx;
#[cfg(feature = "she")]
mod she;
mod spdz;
mod survey;
