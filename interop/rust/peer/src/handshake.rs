//! One side of the libp2p handshake, without I/O.

use anyhow::{Context, Result, ensure};
use libp2p_identity::PeerId;
use snow::{HandshakeState, TransportState};

use crate::identity::{self, Identity};
use crate::kem::{Entropy, Size};
use crate::resolver;

pub const PROTOCOL_NAME: &str = "Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256";

/// The tokens and tag of message 1 or 2, whichever is longer (section 4).
const MAX_OVERHEAD: usize = 1216;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Initiator,
    Responder,
}

pub struct Handshake<'a> {
    /// Public so that a negative control can reach the raw keys.
    pub noise: HandshakeState,
    identity: &'a Identity,
    remote: Option<PeerId>,
    /// The last message written or read, counted from 1.
    number: u8,
}

impl<'a> Handshake<'a> {
    pub fn new(name: &str, role: Role, identity: &'a Identity) -> Result<Self> {
        let builder = resolver::builder(name, Size::MlKem768, Entropy::fresh()?)?
            .local_private_key(&identity.static_secret)?;
        let noise = match role {
            Role::Initiator => builder.build_initiator()?,
            Role::Responder => builder.build_responder()?,
        };

        Ok(Self {
            noise,
            identity,
            remote: None,
            number: 0,
        })
    }

    pub fn write(&mut self) -> Result<Vec<u8>> {
        self.number += 1;
        let payload: &[u8] = match self.number {
            1 => &[],
            _ => &self.identity.payload,
        };
        let mut message = vec![0; MAX_OVERHEAD + payload.len()];
        let length = self
            .noise
            .write_message(payload, &mut message)
            .with_context(|| format!("writing message {}", self.number))?;
        message.truncate(length);
        Ok(message)
    }

    pub fn read(&mut self, message: &[u8]) -> Result<()> {
        self.number += 1;
        self.authenticate(message)
            .with_context(|| format!("reading message {}", self.number))
    }

    pub fn finish(self) -> Result<(PeerId, TransportState)> {
        let remote = self.remote.context("the peer has not identified itself")?;
        Ok((remote, self.noise.into_transport_mode()?))
    }

    fn authenticate(&mut self, message: &[u8]) -> Result<()> {
        let mut payload = vec![0; message.len()];
        let length = self.noise.read_message(message, &mut payload)?;

        match self.noise.get_remote_static() {
            Some(key) => self.remote = Some(identity::verify(&payload[..length], key)?),
            None => ensure!(length == 0, "unexpected payload"),
        }
        Ok(())
    }
}
