//! BFV homomorphic encryption with batching and proxy re-encryption.
