use aws_lc_rs::agreement::{PrivateKey, UnparsedPublicKey, X25519, agree};
use napi::Result;
use napi_derive::napi;

use crate::bytes::{Bytes, deliver};
use crate::{because, invalid, unless_destroyed};

/// A private key. AWS-LC wipes it when it is dropped, by `destroy` or by the collector.
#[napi]
pub struct DhKey {
    key: Option<PrivateKey>,
}

#[napi]
impl DhKey {
    /// Imports `secret_key` or, without one, generates a key. The public key goes to `out`.
    #[napi(constructor, catch_unwind)]
    pub fn new(out: Bytes, secret_key: Option<Bytes>) -> Result<Self> {
        let key = match secret_key {
            None => PrivateKey::generate(&X25519).map_err(because("key generation failed"))?,
            Some(secret_key) => Bytes::read([secret_key], |[secret_key]| {
                PrivateKey::from_private_key(&X25519, secret_key)
                    .map_err(|_| invalid("the secret key must be 32 bytes"))
            })?,
        };
        let public_key = key
            .compute_public_key()
            .map_err(because("the key has no public part"))?;

        out.write([], |out, []| deliver(public_key.as_ref(), out))?;

        Ok(Self { key: Some(key) })
    }

    /// Writes the secret that is shared with the owner of `public_key` to `out`.
    #[napi(catch_unwind)]
    pub fn derive(&self, public_key: Bytes, out: Bytes) -> Result<()> {
        let key = unless_destroyed(&self.key)?;

        out.write([public_key], |out, [public_key]| {
            // aws-lc-rs would read a key of another length as DER.
            if public_key.len() != 32 {
                return Err(invalid("the public key must be 32 bytes"));
            }

            agree(key, UnparsedPublicKey::new(&X25519, public_key), (), |secret| {
                Ok(deliver(secret, out))
            })
            .map_err(because("the public key is of low order"))?
        })
    }

    #[napi(catch_unwind)]
    pub fn destroy(&mut self) {
        self.key = None;
    }
}
