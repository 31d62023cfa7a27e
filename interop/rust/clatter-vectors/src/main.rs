//! Prints vectors with fresh random inputs for every PQNoise pattern that clatter has.

use std::cell::RefCell;
use std::fmt::Debug;

use anyhow::{Context, Result, anyhow};
use clatter::bytearray::ByteArray;
use clatter::crypto::cipher::{AesGcm, ChaChaPoly};
use clatter::crypto::hash::{Blake2b, Blake2s, Sha256, Sha512};
use clatter::crypto::kem::rust_crypto_ml_kem::{MlKem512, MlKem768, MlKem1024};
use clatter::handshakepattern::{self as patterns, HandshakePattern, Token};
use clatter::rand_core::{self, CryptoRng, RngCore, impls};
use clatter::traits::{Cipher, Hash, Kem};
use clatter::{Handshaker, PqHandshakeCore};
use vector_format::{StaticKey, TRANSPORT_MESSAGES, Vector, from_side, random, static_keys};

fn main() -> Result<()> {
    // Between them: each KEM size, cipher and hash.
    let suites = [
        generate::<MlKem768, ChaChaPoly, Sha256>,
        generate::<MlKem512, AesGcm, Blake2s>,
        generate::<MlKem1024, ChaChaPoly, Blake2b>,
        generate::<MlKem768, AesGcm, Sha512>,
    ];
    let mut vectors = Vec::new();

    for pattern in all_patterns() {
        for suite in suites {
            vectors.push(suite(&pattern).context(pattern.get_name())?);
        }
    }
    vector_format::print(vectors);
    Ok(())
}

fn all_patterns() -> Vec<HandshakePattern> {
    vec![
        // clatter has no pqN, but its state machine runs it.
        HandshakePattern::new("pqN", &[], &[Token::S], &[&[Token::Skem]], &[]),
        patterns::noise_pqnn(),
        patterns::noise_pqnk(),
        patterns::noise_pqnx(),
        // clatter names this one "pqNK" by mistake. Adding no psks changes the name alone.
        patterns::noise_pqkn().add_psks(&[], "pqKN"),
        patterns::noise_pqkk(),
        patterns::noise_pqkx(),
        patterns::noise_pqxn(),
        patterns::noise_pqxk(),
        patterns::noise_pqxx(),
        patterns::noise_pqin(),
        patterns::noise_pqik(),
        patterns::noise_pqix(),
        patterns::noise_pqnn_psk2(),
        patterns::noise_pqnk_psk2(),
        patterns::noise_pqnx_psk2(),
        patterns::noise_pqkn_psk2(),
        patterns::noise_pqkk_psk2(),
        patterns::noise_pqkx_psk2(),
        patterns::noise_pqxn_psk3(),
        patterns::noise_pqxk_psk3(),
        patterns::noise_pqxx_psk3(),
        patterns::noise_pqin_psk1(),
        patterns::noise_pqin_psk2(),
        patterns::noise_pqik_psk1(),
        patterns::noise_pqik_psk2(),
        patterns::noise_pqix_psk2(),
    ]
}

fn generate<K: Kem, C: Cipher, H: Hash>(pattern: &HandshakePattern) -> Result<Vector> {
    type End<K, C, H> = PqHandshakeCore<K, K, C, H, Recorder>;

    let mut vector = Vector::new(&End::<K, C, H>::build_name(pattern));
    let (prologue, psk) = (random::<20>(), random::<32>());
    let uses = static_keys(pattern.get_name());

    let mut key_pair = |side: usize, field: &str, needed: bool| {
        needed.then(|| {
            let pair = K::genkey_rng(&mut Recorder).expect("key generation has no failing case");
            vector.set(side, field, &Recorder::take());
            pair
        })
    };
    let statics = [0, 1].map(|side| key_pair(side, "static", uses[side] != StaticKey::Absent));
    let ephemeral = key_pair(0, "ephemeral", !pattern.is_one_way());

    let mut start = |side: usize| -> Result<End<K, C, H>> {
        let remote = statics[1 - side]
            .as_ref()
            .filter(|_| uses[1 - side] == StaticKey::Known)
            .map(|pair| pair.public.clone());
        if let Some(key) = &remote {
            vector.set(side, "remote_static", key.as_slice());
        }
        vector.set(side, "prologue", &prologue);

        let (s, e) = (
            statics[side].clone(),
            ephemeral.clone().filter(|_| side == 0),
        );
        let mut end =
            End::new(pattern.clone(), &prologue, side == 0, s, e, remote, None).map_err(failed)?;
        if pattern.has_psk() {
            end.push_psk(&psk);
            vector.append(side, "psks", &psk);
        }
        Ok(end)
    };

    let mut ends = [start(0)?, start(1)?];
    while !ends[0].is_finished() {
        let side = vector.turn();
        let (sender, receiver) = from_side(side, &mut ends);
        vector.exchange(
            |payload, out| sender.write_message(payload, out).map_err(failed),
            |message, out| receiver.read_message(message, out).map_err(failed),
        )?;
        for coins in Recorder::take().chunks(32) {
            vector.append(side, "kem_coins", coins);
        }
    }

    let [initiator, responder] = ends.map(|end| end.finalize().map_err(failed));
    let mut ends = [initiator?, responder?];
    for _ in 0..TRANSPORT_MESSAGES {
        let side = if pattern.is_one_way() {
            0
        } else {
            vector.turn()
        };
        let (sender, receiver) = from_side(side, &mut ends);
        vector.exchange(
            |payload, out| sender.send(payload, out).map_err(failed),
            |message, out| receiver.receive(message, out).map_err(failed),
        )?;
    }
    Ok(vector.finish(ends[0].get_handshake_hash().as_slice()))
}

/// Without `std`, clatter's errors don't implement `Error`.
fn failed(err: impl Debug) -> anyhow::Error {
    anyhow!("{err:?}")
}

thread_local! {
    // clatter makes its own generator with `Default`, so the record can't live in the value.
    static DRAWN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// System randomness that remembers what was drawn: the vector's seeds and coins.
#[derive(Clone, Default)]
struct Recorder;

impl Recorder {
    fn take() -> Vec<u8> {
        DRAWN.take()
    }
}

impl CryptoRng for Recorder {}

impl RngCore for Recorder {
    fn fill_bytes(&mut self, out: &mut [u8]) {
        getrandom::fill(out).expect("the system has no random source");
        DRAWN.with_borrow_mut(|drawn| drawn.extend_from_slice(out));
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(out);
        Ok(())
    }

    fn next_u32(&mut self) -> u32 {
        impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_fill(self)
    }
}
