//! One vector in the format that `noise-hfs vectors verify` reads.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

/// Field prefixes, by side. Side 0 is the initiator.
const PREFIXES: [&str; 2] = ["init", "resp"];

/// Enough for the nonce to advance in each direction.
pub const TRANSPORT_MESSAGES: usize = 4;

pub struct Vector {
    json: Value,
    messages: usize,
}

impl Vector {
    pub fn new(name: &str) -> Self {
        Self {
            json: json!({ "protocol_name": name, "messages": [] }),
            messages: 0,
        }
    }

    /// The side whose turn it is, in an interactive pattern.
    pub fn turn(&self) -> usize {
        self.messages % 2
    }

    pub fn set(&mut self, side: usize, field: &str, bytes: &[u8]) {
        self.json[format!("{}_{field}", PREFIXES[side])] = hex::encode(bytes).into();
    }

    pub fn append(&mut self, side: usize, field: &str, bytes: &[u8]) {
        let field = format!("{}_{field}", PREFIXES[side]);
        push(&mut self.json[field], hex::encode(bytes).into());
    }

    /// Records one message with a random payload, once the other side has read it back.
    pub fn exchange(
        &mut self,
        write: impl FnOnce(&[u8], &mut [u8]) -> Result<usize>,
        read: impl FnOnce(&[u8], &mut [u8]) -> Result<usize>,
    ) -> Result<()> {
        let payload = &random::<48>()[..usize::from(random::<1>()[0] % 4) * 16];
        let (mut wire, mut received) = (vec![0; 8192], vec![0; 8192]);
        let length = write(payload, &mut wire)?;
        let ciphertext = &wire[..length];
        let length = read(ciphertext, &mut received)?;
        ensure!(&received[..length] == payload, "the payload changed");

        let message =
            json!({ "payload": hex::encode(payload), "ciphertext": hex::encode(ciphertext) });
        push(&mut self.json["messages"], message);
        self.messages += 1;
        Ok(())
    }

    pub fn finish(mut self, handshake_hash: &[u8]) -> Self {
        self.json["handshake_hash"] = hex::encode(handshake_hash).into();
        self
    }
}

/// Writes a whole vector file to standard output.
pub fn print(vectors: Vec<Vector>) {
    let vectors: Value = vectors.into_iter().map(|vector| vector.json).collect();
    println!("{:#}", json!({ "vectors": vectors }));
}

/// What a pattern's name says about one side's static key (Noise, 7.4 and 7.5).
#[derive(Clone, Copy, PartialEq)]
pub enum StaticKey {
    Absent,
    Transmitted,
    Known,
}

pub fn static_keys(pattern: &str) -> [StaticKey; 2] {
    let letters = pattern.chars().filter(char::is_ascii_uppercase);
    let mut keys = letters.map(|letter| match letter {
        'N' => StaticKey::Absent,
        'K' => StaticKey::Known,
        _ => StaticKey::Transmitted,
    });
    // A one-way name has no second letter: its recipient is always known.
    [(); 2].map(|()| keys.next().unwrap_or(StaticKey::Known))
}

/// Orders a pair as the sender and then the receiver.
pub fn from_side<T>(side: usize, [initiator, responder]: &mut [T; 2]) -> (&mut T, &mut T) {
    match side {
        0 => (initiator, responder),
        _ => (responder, initiator),
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has no random source");
    bytes
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
