//! The protocols that run on TFHE, through the `tfhe` library.

pub mod pool;
