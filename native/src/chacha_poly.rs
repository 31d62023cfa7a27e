use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use napi::Result;
use napi::bindgen_prelude::BigInt;
use napi_derive::napi;
use zeroize::Zeroize;

use crate::bytes::{Bytes, deliver};
use crate::{because, invalid};

const TAG_LENGTH: usize = 16;

/// Writes the ciphertext and its tag to `out`.
#[napi(catch_unwind)]
pub fn encrypt(key: Bytes, nonce: BigInt, ad: Bytes, plaintext: Bytes, out: Bytes) -> Result<()> {
    let nonce = encode_nonce(&nonce)?;

    if plaintext.is_start_of(&out, TAG_LENGTH) {
        return out.write([key, ad], |out, [key, ad]| {
            let (text, tag_out) = out.split_at_mut(out.len() - TAG_LENGTH);
            let tag = import(key)?
                .seal_in_place_separate_tag(nonce, Aad::from(ad), text)
                .map_err(because("encryption failed"))?;

            deliver(tag.as_ref(), tag_out)
        });
    }

    out.write([key, ad, plaintext], |out, [key, ad, plaintext]| {
        if out.len() != plaintext.len() + TAG_LENGTH {
            return Err(invalid("the output must be 16 bytes longer than the plaintext"));
        }

        let (text, tag_out) = out.split_at_mut(plaintext.len());

        import(key)?
            .seal_out_of_place_scatter(nonce, Aad::from(ad), plaintext, text, &[], tag_out)
            .map_err(because("encryption failed"))
    })
}

/// Writes the plaintext to `out`. If the tag is wrong it zeroes `out` and returns false.
#[napi(catch_unwind)]
pub fn decrypt(key: Bytes, nonce: BigInt, ad: Bytes, ciphertext: Bytes, out: Bytes) -> Result<bool> {
    let nonce = encode_nonce(&nonce)?;

    out.write([key, ad, ciphertext], |out, [key, ad, ciphertext]| {
        if ciphertext.len() != out.len() + TAG_LENGTH {
            return Err(invalid("the output must be 16 bytes shorter than the ciphertext"));
        }

        let (text, tag) = ciphertext.split_at(out.len());

        let opened = import(key)?.open_separate_gather(nonce, Aad::from(ad), text, tag, out);

        // aws-lc-rs doesn't say what `out` holds after a failure, and it may be plaintext that nobody vouches for.
        if opened.is_err() {
            out.zeroize();
        }

        Ok(opened.is_ok())
    })
}

fn import(key: &[u8]) -> Result<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, key)
        .map(LessSafeKey::new)
        .map_err(|_| invalid("the key must be 32 bytes"))
}

/// Four zeros and then the counter, little-endian (Noise, 12.3).
fn encode_nonce(counter: &BigInt) -> Result<Nonce> {
    let counter = match (counter.sign_bit, counter.words.as_slice()) {
        (false, []) => 0,
        (false, [word]) => *word,
        _ => return Err(invalid("the nonce must be from 0 to 2^64 - 1")),
    };
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&counter.to_le_bytes());

    Ok(Nonce::assume_unique_for_key(nonce))
}
