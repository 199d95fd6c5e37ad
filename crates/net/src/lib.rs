//! gRPC over mutually pinned TLS, with chunked streams.
