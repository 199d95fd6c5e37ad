//! Hushmath's gRPC services and messages.
