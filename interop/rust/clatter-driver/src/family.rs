//! clatter has a state machine for each family. This gives them one way to start.

use std::fmt::Debug;
use std::marker::PhantomData;

use anyhow::{Result, anyhow};
use clatter::bytearray::ByteArray;
use clatter::crypto::dh::X25519;
use clatter::handshakepattern::HandshakePattern;
use clatter::traits::{Cipher, Dh, Hash, Kem};
use clatter::{Handshaker, HybridHandshakeCore, HybridHandshakeParams, KeyPair, PqHandshakeCore};

use crate::recorder::Recorder;

pub struct Keys<Pair> {
    pub s: Option<Pair>,
    pub e: Option<Pair>,
    pub rs: Option<Vec<u8>>,
}

pub trait Family {
    type Pair: Clone;
    type End<C: Cipher, H: Hash>: Handshaker<C, H>;

    /// Whether the responder sends an `e` too.
    const TWO_EPHEMERALS: bool;

    /// What this draws from the `Recorder` is the pair's secret, as a vector writes it.
    fn generate() -> Self::Pair;

    fn public(pair: &Self::Pair) -> Vec<u8>;

    fn start<C: Cipher, H: Hash>(
        pattern: HandshakePattern,
        initiator: bool,
        prologue: &[u8],
        keys: Keys<Self::Pair>,
    ) -> Result<Self::End<C, H>>;
}

pub struct Pq<K>(PhantomData<K>);

impl<K: Kem> Family for Pq<K> {
    type Pair = KeyPair<K::PubKey, K::SecretKey>;
    type End<C: Cipher, H: Hash> = PqHandshakeCore<K, K, C, H, Recorder>;

    const TWO_EPHEMERALS: bool = false;

    fn generate() -> Self::Pair {
        K::genkey_rng(&mut Recorder).expect("key generation has no failing case")
    }

    fn public(pair: &Self::Pair) -> Vec<u8> {
        pair.public.as_slice().to_vec()
    }

    fn start<C: Cipher, H: Hash>(
        pattern: HandshakePattern,
        initiator: bool,
        prologue: &[u8],
        Keys { s, e, rs }: Keys<Self::Pair>,
    ) -> Result<Self::End<C, H>> {
        let rs = rs.as_deref().map(ByteArray::from_slice);
        PqHandshakeCore::new(pattern, prologue, initiator, s, e, rs, None).map_err(failed)
    }
}

/// Each key is an X25519 key followed by a KEM key.
pub struct Hybrid<K>(PhantomData<K>);

impl<K: Kem> Family for Hybrid<K> {
    type Pair = (
        KeyPair<<X25519 as Dh>::PubKey, <X25519 as Dh>::PrivateKey>,
        <Pq<K> as Family>::Pair,
    );
    type End<C: Cipher, H: Hash> = HybridHandshakeCore<X25519, K, K, C, H, Recorder>;

    const TWO_EPHEMERALS: bool = true;

    fn generate() -> Self::Pair {
        let dh = X25519::genkey_rng(&mut Recorder).expect("key generation has no failing case");
        (dh, Pq::<K>::generate())
    }

    fn public((dh, kem): &Self::Pair) -> Vec<u8> {
        [&dh.public[..], kem.public.as_slice()].concat()
    }

    fn start<C: Cipher, H: Hash>(
        pattern: HandshakePattern,
        initiator: bool,
        prologue: &[u8],
        Keys { s, e, rs }: Keys<Self::Pair>,
    ) -> Result<Self::End<C, H>> {
        let mut params = HybridHandshakeParams::new(pattern, initiator).with_prologue(prologue);
        (params.s, params.s_kem) = s.unzip();
        (params.e, params.e_kem) = e.unzip();
        if let Some(key) = rs {
            let (dh, kem) = key.split_at(32);
            params = params
                .with_rs(ByteArray::from_slice(dh))
                .with_rs_kem(ByteArray::from_slice(kem));
        }
        HybridHandshakeCore::new(params).map_err(failed)
    }
}

/// Without `std`, clatter's errors don't implement `Error`.
pub fn failed(err: impl Debug) -> anyhow::Error {
    anyhow!("{err:?}")
}
