//! Runs both ends of a handshake on fresh random inputs, and records it as a vector.

use anyhow::Result;
use clatter::Handshaker;
use clatter::bytearray::ByteArray;
use clatter::handshakepattern::HandshakePattern;
use clatter::traits::{Cipher, Hash};
use vector_format::{StaticKey, TRANSPORT_MESSAGES, Vector, from_side, random, static_keys};

use crate::family::{Family, Keys, failed};
use crate::recorder::Recorder;

pub fn record<F: Family, C: Cipher, H: Hash>(pattern: &HandshakePattern) -> Result<Vector> {
    let mut vector = Vector::new(&F::End::<C, H>::build_name(pattern));
    let prologue = random::<20>();
    let psks: Vec<[u8; 32]> = pattern
        .get_name()
        .matches("psk")
        .map(|_| random())
        .collect();
    let uses = static_keys(pattern.get_name());

    let mut key_pair = |side: usize, field: &str, needed: bool| {
        needed.then(|| {
            let pair = F::generate();
            vector.set(side, field, &Recorder::take());
            pair
        })
    };
    let statics = [0, 1].map(|side| key_pair(side, "static", uses[side] != StaticKey::Absent));
    let sends_e = [!pattern.is_one_way(), F::TWO_EPHEMERALS];
    let ephemerals = [0, 1].map(|side| key_pair(side, "ephemeral", sends_e[side]));

    let mut start = |side: usize| -> Result<F::End<C, H>> {
        let known = statics[1 - side]
            .as_ref()
            .filter(|_| uses[1 - side] == StaticKey::Known);
        let rs = known.map(F::public);
        if let Some(key) = &rs {
            vector.set(side, "remote_static", key);
        }
        vector.set(side, "prologue", &prologue);

        let keys = Keys {
            s: statics[side].clone(),
            e: ephemerals[side].clone(),
            rs,
        };
        let mut end = F::start(pattern.clone(), side == 0, &prologue, keys)?;
        for psk in &psks {
            end.push_psk(psk);
            vector.append(side, "psks", psk);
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
