//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! The `.proto` files are the contract, and the Rust that is generated from them is not.
//!
//! Hushmath's gRPC services and messages, generated from the `.proto` files beside this crate's
//! manifest. It brings no transport.
//!
//! ```
//! use hushmath_proto::JobRef;
//! use prost::Message;
//!
//! let job = JobRef { job_id: vec![7; 32], statement: None };
//! assert_eq!(JobRef::decode(job.encode_to_vec().as_slice())?, job);
//! # Ok::<(), prost::DecodeError>(())
//! ```

#![allow(missing_docs, reason = "the .proto files document what needs it")]

tonic::include_proto!("hushmath.v1");

/// One ciphertext of an output, under the name that the Rust code knows it by.
pub type OutputCiphertext = Piece;

/// The `.proto` files as an encoded `FileDescriptorSet`, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
