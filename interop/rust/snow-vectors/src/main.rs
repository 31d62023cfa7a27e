//! Prints vectors with fresh random inputs for every pattern that snow has, with and without `hfs`.

use anyhow::{Context, Result};
use peer::identity::generate_x25519;
use peer::kem::{Entropy, Size};
use peer::resolver;
use snow::params::{HandshakePattern, SUPPORTED_HANDSHAKE_PATTERNS};
use vector_format::{StaticKey, TRANSPORT_MESSAGES, Vector, from_side, random, static_keys};

/// Without a KEM the pattern stays classical.
type Suite = (Option<Size>, &'static str);

/// Between them: each KEM size, cipher and hash.
const HFS_SUITES: [Suite; 4] = [
    (Some(Size::MlKem768), "ChaChaPoly_SHA256"),
    (Some(Size::MlKem512), "AESGCM_BLAKE2s"),
    (Some(Size::MlKem1024), "ChaChaPoly_BLAKE2b"),
    (Some(Size::MlKem768), "AESGCM_SHA512"),
];

const CLASSICAL_SUITES: [Suite; 2] = [(None, "ChaChaPoly_SHA256"), (None, "AESGCM_BLAKE2b")];

fn main() -> Result<()> {
    let mut vectors = Vec::new();

    for pattern in SUPPORTED_HANDSHAKE_PATTERNS {
        add_pattern(&mut vectors, *pattern, &CLASSICAL_SUITES)?;
        if !pattern.is_oneway() {
            add_pattern(&mut vectors, *pattern, &HFS_SUITES)?;
        }
    }
    vector_format::print(vectors);
    Ok(())
}

/// Adds the pattern on each suite, and its psk forms on the first.
fn add_pattern(
    vectors: &mut Vec<Vector>,
    pattern: HandshakePattern,
    suites: &[Suite],
) -> Result<()> {
    let mut messages = 0;
    let mut add = |psks: &[u8], suite| -> Result<u8> {
        let (vector, messages) = generate(pattern, psks, suite)
            .with_context(|| format!("{pattern:?} with psks {psks:?}"))?;
        vectors.push(vector);
        Ok(messages)
    };

    for suite in suites {
        messages = add(&[], *suite)?;
    }
    for position in 0..=messages {
        add(&[position], suites[0])?;
    }
    add(&[0, messages], suites[0])?;
    Ok(())
}

/// Returns the vector and the number of messages in its handshake.
fn generate(
    pattern: HandshakePattern,
    positions: &[u8],
    (kem, symmetric): Suite,
) -> Result<(Vector, u8)> {
    let hfs = kem.map(|_| "hfs".to_owned());
    let psks = positions.iter().map(|n| format!("psk{n}"));
    let modifiers = hfs.into_iter().chain(psks).collect::<Vec<_>>().join("+");
    let keys = kem.map_or("25519".to_owned(), |size| format!("25519+{}", size.name()));
    let name = format!("Noise_{}{modifiers}_{keys}_{symmetric}", pattern.as_str());
    let mut vector = Vector::new(&name);

    let prologue = random::<20>();
    let psks: Vec<[u8; 32]> = positions.iter().map(|_| random()).collect();
    let statics = [generate_x25519()?, generate_x25519()?];
    let uses = static_keys(pattern.as_str());

    let mut start = |side: usize| -> Result<snow::HandshakeState> {
        let (ephemeral, entropy) = (random::<32>(), Entropy::fresh()?);
        let builder = match kem {
            Some(size) => resolver::builder(&name, size, entropy)?,
            None => snow::Builder::new(name.parse()?),
        };
        let mut builder = builder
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
        match (kem, side) {
            (Some(_), 0) => vector.set(side, "kem_ephemeral", &entropy.seed),
            (Some(_), _) => vector.append(side, "kem_coins", &entropy.coins),
            (None, _) => {}
        }
        Ok(match side {
            0 => builder.build_initiator()?,
            _ => builder.build_responder()?,
        })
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
        let side = if pattern.is_oneway() {
            0
        } else {
            vector.turn()
        };
        let (sender, receiver) = from_side(side, &mut ends);
        vector.exchange(
            |payload, out| Ok(sender.write_message(payload, out)?),
            |message, out| Ok(receiver.read_message(message, out)?),
        )?;
    }
    Ok((vector.finish(&hash), messages))
}
