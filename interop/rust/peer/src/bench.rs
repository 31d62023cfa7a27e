//! Times whole handshakes, with both ends on one thread and no socket between them.
//!
//! Batches run on demand, so that a caller can alternate them with another implementation's and
//! both meet the same machine noise.

use std::hint::black_box;
use std::io;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use peer::handshake::{Handshake, PROTOCOL_NAME, Role};
use peer::identity::Identity;

/// Reads a count from each line of standard input, and answers each with a line of JSON.
pub fn run() -> Result<()> {
    let dialer = Identity::generate()?;
    let listener = Identity::generate()?;

    for line in io::stdin().lines() {
        let count: u32 = line?.trim().parse().context("expected a count")?;
        let start = Instant::now();
        for _ in 0..count {
            handshake(&dialer, &listener)?;
        }
        let nanoseconds = start.elapsed().as_nanos();
        println!(r#"{{"handshakes":{count},"nanoseconds":{nanoseconds}}}"#);
    }
    Ok(())
}

fn handshake(dialer: &Identity, listener: &Identity) -> Result<()> {
    let mut initiator = Handshake::new(PROTOCOL_NAME, Role::Initiator, dialer)?;
    let mut responder = Handshake::new(PROTOCOL_NAME, Role::Responder, listener)?;
    responder.read(&initiator.write()?)?;
    initiator.read(&responder.write()?)?;
    responder.read(&initiator.write()?)?;

    let (seen_by_dialer, _) = black_box(initiator.finish()?);
    let (seen_by_listener, _) = black_box(responder.finish()?);
    ensure!(
        seen_by_dialer == listener.peer_id && seen_by_listener == dialer.peer_id,
        "an end saw the wrong peer"
    );
    Ok(())
}
