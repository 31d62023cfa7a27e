use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use napi::Result;
use napi_derive::napi;

use crate::bytes::Bytes;

#[napi(catch_unwind)]
pub fn verify(public_key: Bytes, message: Bytes, signature: Bytes) -> Result<bool> {
    Bytes::read([public_key, message, signature], |[public_key, message, signature]| {
        // aws-lc-rs would read a key of any other length as DER.
        Ok(public_key.len() == 32
            && UnparsedPublicKey::new(&ED25519, public_key)
                .verify(message, signature)
                .is_ok())
    })
}
