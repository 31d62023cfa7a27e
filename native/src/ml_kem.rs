use aws_lc_rs::kem::{DecapsulationKey, EncapsulationKey, ML_KEM_768};
use aws_lc_sys::{
    CBS, EVP_PKEY_free, EVP_PKEY_get_raw_private_key, EVP_PKEY_get_raw_public_key, EVP_parse_private_key,
};
use napi::Result;
use napi_derive::napi;
use zeroize::Zeroizing;

use crate::bytes::{Bytes, deliver};
use crate::{because, invalid, unless_destroyed};

const PUBLIC_KEY_LENGTH: usize = 1184;
const EXPANDED_KEY_LENGTH: usize = 2400;
const SEED_LENGTH: usize = 64;

/// What comes before an ML-KEM-768 seed in PKCS #8.
const PKCS8_PREFIX: &[u8] = b"\x30\x54\x02\x01\x00\x30\x0b\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04\x02\x04\x42\x80\x40";

/// A decapsulation key. AWS-LC wipes it when it is dropped, by `destroy` or by the collector.
#[napi]
pub struct KemKey {
    key: Option<DecapsulationKey>,
}

#[napi]
impl KemKey {
    /// Expands `seed` or, without one, generates a key. The public key goes to `out`.
    #[napi(constructor, catch_unwind)]
    pub fn new(out: Bytes, seed: Option<Bytes>) -> Result<Self> {
        let key = match seed {
            None => out.write([], |out, []| generate(out))?,
            Some(seed) => out.write([seed], |out, [seed]| expand(seed, out))?,
        };

        Ok(Self { key: Some(key) })
    }

    /// Writes the secret that `ciphertext` carries to `out`.
    #[napi(catch_unwind)]
    pub fn derive(&self, ciphertext: Bytes, out: Bytes) -> Result<()> {
        let key = unless_destroyed(&self.key)?;

        out.write([ciphertext], |out, [ciphertext]| {
            deliver(
                key.decapsulate(ciphertext.into())
                    .map_err(because("decapsulation failed"))?
                    .as_ref(),
                out,
            )
        })
    }

    #[napi(catch_unwind)]
    pub fn destroy(&mut self) {
        self.key = None;
    }
}

/// AWS-LC makes the modulus check of FIPS 203, 7.2.
#[napi(catch_unwind)]
pub fn encapsulate(public_key: Bytes, ciphertext_out: Bytes, secret_out: Bytes) -> Result<()> {
    let (ciphertext, secret) = Bytes::read([public_key], |[public_key]| {
        EncapsulationKey::new(&ML_KEM_768, public_key)
            .map_err(because("the public key is not valid"))?
            .encapsulate()
            .map_err(because("the public key is not valid"))
    })?;

    ciphertext_out.write([], |out, []| deliver(ciphertext.as_ref(), out))?;
    secret_out.write([], |out, []| deliver(secret.as_ref(), out))
}

fn generate(public_key_out: &mut [u8]) -> Result<DecapsulationKey> {
    let key = DecapsulationKey::generate(&ML_KEM_768).map_err(because("key generation failed"))?;
    let public_key = key.encapsulation_key().and_then(|public_key| public_key.key_bytes());

    deliver(
        public_key.map_err(because("the key has no public part"))?.as_ref(),
        public_key_out,
    )?;

    Ok(key)
}

/// Stored keys are seeds, and aws-lc-rs imports only the expanded form. AWS-LC's PKCS #8 parser expands them.
fn expand(seed: &[u8], public_key_out: &mut [u8]) -> Result<DecapsulationKey> {
    if seed.len() != SEED_LENGTH {
        return Err(invalid("the seed must be 64 bytes"));
    }

    let der = Zeroizing::new([PKCS8_PREFIX, seed].concat());
    let (mut expanded, mut expanded_length) = (Zeroizing::new([0; EXPANDED_KEY_LENGTH]), EXPANDED_KEY_LENGTH);
    let (mut public_key, mut public_length) = ([0; PUBLIC_KEY_LENGTH], PUBLIC_KEY_LENGTH);

    // SAFETY: Each pointer comes with the length of its buffer. The key is checked for null, and freed once.
    let succeeded = unsafe {
        let key = EVP_parse_private_key(&mut CBS {
            data: der.as_ptr(),
            len: der.len(),
        });
        let succeeded = !key.is_null()
            && EVP_PKEY_get_raw_private_key(key, expanded.as_mut_ptr(), &mut expanded_length) == 1
            && EVP_PKEY_get_raw_public_key(key, public_key.as_mut_ptr(), &mut public_length) == 1;
        EVP_PKEY_free(key);

        succeeded
    };

    if !succeeded {
        return Err(invalid("the seed could not be expanded"));
    }

    deliver(&public_key[..public_length], public_key_out)?;

    DecapsulationKey::new(&ML_KEM_768, &expanded[..expanded_length]).map_err(because("the expanded key was refused"))
}
