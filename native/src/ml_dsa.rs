use aws_lc_rs::signature::{KeyPair, ML_DSA_65, ML_DSA_65_SIGNING, PqdsaKeyPair, UnparsedPublicKey};
use napi::Result;
use napi_derive::napi;

use crate::bytes::{Bytes, deliver};
use crate::{because, invalid, unless_destroyed};

const PUBLIC_KEY_LENGTH: usize = 1952;
const SIGNATURE_LENGTH: usize = 3309;

/// An ML-DSA-65 private key. AWS-LC wipes it when it is dropped, by `destroy` or by the collector.
#[napi]
pub struct MlDsaKey {
    key: Option<PqdsaKeyPair>,
}

#[napi]
impl MlDsaKey {
    /// Expands `seed`. The public key goes to `out`.
    #[napi(constructor, catch_unwind)]
    pub fn new(out: Bytes, seed: Bytes) -> Result<Self> {
        out.write([seed], |out, [seed]| {
            let key = PqdsaKeyPair::from_seed(&ML_DSA_65_SIGNING, seed).map_err(because("the seed was refused"))?;
            deliver(key.public_key().as_ref(), out)?;

            Ok(Self { key: Some(key) })
        })
    }

    /// Writes a hedged signature over `message`, with an empty context string, to `out`.
    #[napi(catch_unwind)]
    pub fn sign(&self, message: Bytes, out: Bytes) -> Result<()> {
        let key = unless_destroyed(&self.key)?;

        out.write([message], |out, [message]| {
            if out.len() != SIGNATURE_LENGTH {
                return Err(invalid("the output has the wrong length"));
            }

            key.sign(message, out).map_err(because("signing failed"))?;

            Ok(())
        })
    }

    #[napi(catch_unwind)]
    pub fn destroy(&mut self) {
        self.key = None;
    }
}

#[napi(catch_unwind)]
pub fn verify_ml_dsa(public_key: Bytes, message: Bytes, signature: Bytes) -> Result<bool> {
    Bytes::read([public_key, message, signature], |[public_key, message, signature]| {
        // aws-lc-rs would read a key of any other length as DER.
        Ok(public_key.len() == PUBLIC_KEY_LENGTH
            && UnparsedPublicKey::new(&ML_DSA_65, public_key)
                .verify(message, signature)
                .is_ok())
    })
}
