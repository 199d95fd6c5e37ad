//! The protocols that run on TFHE, through the `tfhe` library.

mod aes;
pub mod pool;
pub mod prefhe;
