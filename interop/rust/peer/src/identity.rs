//! The libp2p identity, and the payload that ties it to a Noise static key (section 5).

use anyhow::{Context, Result, ensure};
use libp2p_identity::{Keypair, PeerId, PublicKey};
use prost::Message;

const SIGNATURE_PREFIX: &[u8] = b"noise-libp2p-static-key:";

/// An Ed25519 identity with a static key that is signed once and serves every handshake.
pub struct Identity {
    pub peer_id: PeerId,
    pub(crate) static_secret: Vec<u8>,
    pub(crate) payload: Vec<u8>,
}

impl Identity {
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)?;
        Self::new(&Keypair::ed25519_from_bytes(seed)?)
    }

    pub fn new(key: &Keypair) -> Result<Self> {
        let static_key = generate_x25519()?;
        let payload = Payload {
            identity_key: Some(key.public().encode_protobuf()),
            identity_sig: Some(key.sign(&[SIGNATURE_PREFIX, &static_key.public].concat())?),
        };

        Ok(Self {
            peer_id: key.public().to_peer_id(),
            static_secret: static_key.private,
            payload: payload.encode_to_vec(),
        })
    }
}

pub fn generate_x25519() -> Result<snow::Keypair> {
    // Any name with this curve will do.
    let params = "Noise_NN_25519_ChaChaPoly_SHA256".parse()?;
    Ok(snow::Builder::new(params).generate_keypair()?)
}

/// Returns the peer that `payload` proves to own `remote_static`.
pub(crate) fn verify(payload: &[u8], remote_static: &[u8]) -> Result<PeerId> {
    let payload = Payload::decode(payload).context("malformed payload")?;
    let key = payload.identity_key.context("no identity key")?;
    let signature = payload.identity_sig.context("no identity signature")?;
    let key = PublicKey::try_decode_protobuf(&key).context("unusable identity key")?;
    let signed = [SIGNATURE_PREFIX, remote_static].concat();
    ensure!(key.verify(&signed, &signature), "wrong identity signature");
    Ok(key.to_peer_id())
}

/// `extensions` is left out on purpose: this peer stands for those that don't know the binding.
#[derive(Message)]
struct Payload {
    #[prost(bytes = "vec", optional, tag = "1")]
    identity_key: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "2")]
    identity_sig: Option<Vec<u8>>,
}
