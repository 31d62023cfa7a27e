//! Binds AWS-LC to Node. The package's JavaScript makes the provider's objects from these functions, and allocates
//! every array that they write to. It also words the errors, so the checks here are only terse guards.
#![warn(clippy::undocumented_unsafe_blocks, clippy::unwrap_used)]

mod bytes;
pub mod chacha_poly;
pub mod ed25519;
pub mod ml_dsa;
pub mod ml_kem;
pub mod sha256;
pub mod x25519;

use napi::{Error, Result, Status};

fn invalid(reason: &str) -> Error {
    Error::new(Status::InvalidArg, reason)
}

/// AWS-LC doesn't say why a call failed, so the caller supplies the words.
fn because<E>(reason: &'static str) -> impl Fn(E) -> Error {
    move |_| Error::from_reason(reason)
}

fn unless_destroyed<Key>(key: &Option<Key>) -> Result<&Key> {
    key.as_ref().ok_or_else(|| invalid("the key pair has been destroyed"))
}
