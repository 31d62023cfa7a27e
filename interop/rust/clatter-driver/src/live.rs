//! One end of a handshake, whose peer is on standard input and output. Each line is hex.
//!
//! It writes its static public key, and reads the peer's, the prologue and a psk. Then come the
//! handshake's messages, each with its number as its payload. Last, it answers each transport
//! message with the handshake hash followed by that message's plaintext.

use std::io::stdin;

use anyhow::{Context, Result, ensure};
use clatter::Handshaker;
use clatter::bytearray::ByteArray;
use clatter::constants::MAX_MESSAGE_LEN;
use clatter::handshakepattern::HandshakePattern;
use clatter::traits::{Cipher, Hash};
use vector_format::{StaticKey, static_keys};

use crate::family::{Family, Keys, failed};

pub fn live<F: Family, C: Cipher, H: Hash>(
    pattern: &HandshakePattern,
    initiator: bool,
) -> Result<()> {
    let mut lines = stdin()
        .lines()
        .map(|line| -> Result<_> { Ok(hex::decode(line?)?) });
    let mut read = || lines.next().context("the input ended")?;
    let write = |bytes: &[u8]| println!("{}", hex::encode(bytes));

    let s = F::generate();
    write(&F::public(&s));
    let (rs, prologue, psk) = (read()?, read()?, read()?);

    let (uses, side) = (static_keys(pattern.get_name()), usize::from(!initiator));
    let keys = Keys {
        s: (uses[side] != StaticKey::Absent).then_some(s),
        e: None,
        rs: (uses[1 - side] == StaticKey::Known).then_some(rs),
    };
    let mut end = F::start::<C, H>(pattern.clone(), initiator, &prologue, keys)?;
    if pattern.has_psk() {
        end.push_psk(&psk);
    }

    let mut out = vec![0; MAX_MESSAGE_LEN];
    let mut number = 0;
    while !end.is_finished() {
        number += 1;
        if end.is_write_turn() {
            let length = end.write_message(&[number], &mut out).map_err(failed)?;
            write(&out[..length]);
        } else {
            let length = end
                .read_message(&read()?, &mut out)
                .map_err(failed)
                .context(format!("reading message {number}"))?;
            ensure!(
                out[..length] == [number],
                "the payload of message {number} changed"
            );
        }
    }

    let mut transport = end.finalize().map_err(failed)?;
    for message in lines {
        let length = transport.receive(&message?, &mut out).map_err(failed)?;
        let answer = [transport.get_handshake_hash().as_slice(), &out[..length]].concat();
        let length = transport.send(&answer, &mut out).map_err(failed)?;
        write(&out[..length]);
    }
    Ok(())
}
