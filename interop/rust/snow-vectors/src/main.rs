//! Prints vectors with fresh random inputs for every `hfs` pattern that snow has.

use anyhow::{Context, Result};
use peer::identity::generate_x25519;
use peer::kem::{Entropy, Size};
use peer::resolver;
use snow::params::SUPPORTED_HANDSHAKE_PATTERNS;
use vector_format::{StaticKey, TRANSPORT_MESSAGES, Vector, from_side, random, static_keys};

type Suite = (Size, &'static str);

/// Between them: each KEM size, cipher and hash.
const SUITES: [Suite; 4] = [
    (Size::MlKem768, "ChaChaPoly_SHA256"),
    (Size::MlKem512, "AESGCM_BLAKE2s"),
    (Size::MlKem1024, "ChaChaPoly_BLAKE2b"),
    (Size::MlKem768, "AESGCM_SHA512"),
];

fn main() -> Result<()> {
    let mut vectors = Vec::new();

    for pattern in SUPPORTED_HANDSHAKE_PATTERNS {
        if pattern.is_oneway() {
            continue;
        }
        let mut messages = 0;
        let mut add = |psks: &[u8], suite| -> Result<u8> {
            let (vector, messages) = generate(pattern.as_str(), psks, suite)
                .with_context(|| format!("{pattern:?} with psks {psks:?}"))?;
            vectors.push(vector);
            Ok(messages)
        };

        for suite in SUITES {
            messages = add(&[], suite)?;
        }
        for position in 0..=messages {
            add(&[position], SUITES[0])?;
        }
        add(&[0, messages], SUITES[0])?;
    }
    vector_format::print(vectors);
    Ok(())
}

/// Returns the vector and the number of messages in its handshake.
fn generate(pattern: &str, positions: &[u8], (size, symmetric): Suite) -> Result<(Vector, u8)> {
    let modifiers: String = positions.iter().map(|n| format!("+psk{n}")).collect();
    let kem = size.name();
    let name = format!("Noise_{pattern}hfs{modifiers}_25519+{kem}_{symmetric}");
    let mut vector = Vector::new(&name);

    let prologue = random::<20>();
    let psks: Vec<[u8; 32]> = positions.iter().map(|_| random()).collect();
    let statics = [generate_x25519()?, generate_x25519()?];
    let uses = static_keys(pattern);

    let mut start = |side: usize| -> Result<snow::HandshakeState> {
        let (ephemeral, entropy) = (random::<32>(), Entropy::fresh()?);
        let mut builder = resolver::builder(&name, size, entropy)?
            .prologue(&prologue)?
            .fixed_ephemeral_key_for_testing_only(&ephemeral);
        vector.set(side, "prologue", &prologue);
        vector.set(side, "ephemeral", &ephemeral);

        if uses[side] != StaticKey::Absent {
            builder = builder.local_private_key(&statics[side].private)?;
            vector.set(side, "static", &statics[side].private);
        }
        if uses[1 - side] == StaticKey::Known {
            builder = builder.remote_public_key(&statics[1 - side].public)?;
            vector.set(side, "remote_static", &statics[1 - side].public);
        }
        for (position, psk) in positions.iter().zip(&psks) {
            builder = builder.psk(*position, psk)?;
            vector.append(side, "psks", psk);
        }

        // The initiator sends the first `e`, and so `e1`, in every one of these patterns.
        if side == 0 {
            vector.set(side, "kem_ephemeral", &entropy.seed);
            Ok(builder.build_initiator()?)
        } else {
            vector.append(side, "kem_coins", &entropy.coins);
            Ok(builder.build_responder()?)
        }
    };

    let mut ends = [start(0)?, start(1)?];
    let mut messages = 0;
    while !ends[0].is_handshake_finished() {
        let (sender, receiver) = from_side(vector.turn(), &mut ends);
        vector.exchange(
            |payload, out| Ok(sender.write_message(payload, out)?),
            |message, out| Ok(receiver.read_message(message, out)?),
        )?;
        messages += 1;
    }

    let hash = ends[0].get_handshake_hash().to_vec();
    let [initiator, responder] = ends.map(snow::HandshakeState::into_transport_mode);
    let mut ends = [initiator?, responder?];
    for _ in 0..TRANSPORT_MESSAGES {
        let (sender, receiver) = from_side(vector.turn(), &mut ends);
        vector.exchange(
            |payload, out| Ok(sender.write_message(payload, out)?),
            |message, out| Ok(receiver.read_message(message, out)?),
        )?;
    }
    Ok((vector.finish(&hash), messages))
}
