use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hkdf::{HKDF_SHA256, KeyType, Salt};
use napi::Result;
use napi_derive::napi;

use crate::because;
use crate::bytes::{Bytes, deliver};

#[napi(catch_unwind)]
pub fn sha256(data: Bytes, out: Bytes) -> Result<()> {
    out.write([data], |out, [data]| deliver(digest(&SHA256, data).as_ref(), out))
}

/// Fills `out` by RFC 5869, with no info.
#[napi(catch_unwind)]
pub fn hkdf(salt: Bytes, input: Bytes, out: Bytes) -> Result<()> {
    out.write([salt, input], |out, [salt, input]| {
        Salt::new(HKDF_SHA256, salt)
            .extract(input)
            .expand(&[], Length(out.len()))
            .and_then(|material| material.fill(out))
            .map_err(because("HKDF failed"))
    })
}

struct Length(usize);

impl KeyType for Length {
    fn len(&self) -> usize {
        self.0
    }
}
