//! `Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256` as NOISE_HFS_SPEC.md describes it.
//!
//! The state machine is snow's, the KEM is ml-kem's and the identities are libp2p-identity's.

pub mod handshake;
pub mod identity;
pub mod kem;
pub mod resolver;
