//! Teaches snow about ML-KEM, and about refusing low-order X25519 keys.

use snow::params::{CipherChoice, DHChoice, HashChoice, KemChoice, NoiseParams};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Kem, Random};
use snow::{Builder, Error};

use crate::kem::{Entropy, Size};

/// Starts one side of one handshake. `name` is hashed as it is written, whatever it calls the KEM.
pub fn builder<'a>(name: &str, size: Size, entropy: Entropy) -> Result<Builder<'a>, Error> {
    // Kyber1024 is the only KEM that snow can parse. The resolver ignores that choice.
    let (head, rest) = name.split_once("_25519+").ok_or(Error::Input)?;
    let (_, tail) = rest.split_once('_').ok_or(Error::Input)?;
    let mut params: NoiseParams = format!("{head}_25519+Kyber1024_{tail}").parse()?;
    params.name = name.to_owned();

    let resolver = Resolver { size, entropy };
    Ok(Builder::with_resolver(params, Box::new(resolver)))
}

struct Resolver {
    size: Size,
    entropy: Entropy,
}

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        DefaultResolver.resolve_rng()
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        Some(Box::new(Contributory(DefaultResolver.resolve_dh(choice)?)))
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }

    fn resolve_kem(&self, _: &KemChoice) -> Option<Box<dyn Kem>> {
        Some(self.size.kem(self.entropy))
    }
}

/// snow accepts an all-zero result, as Noise allows. Section 7 of the profile does not.
struct Contributory(Box<dyn Dh>);

impl Dh for Contributory {
    fn dh(&self, public: &[u8], out: &mut [u8]) -> Result<(), Error> {
        self.0.dh(public, out)?;
        match out[..self.dh_len()].iter().fold(0, |all, byte| all | byte) {
            0 => Err(Error::Dh),
            _ => Ok(()),
        }
    }

    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn pub_len(&self) -> usize {
        self.0.pub_len()
    }

    fn priv_len(&self) -> usize {
        self.0.priv_len()
    }

    fn set(&mut self, private: &[u8]) {
        self.0.set(private);
    }

    fn generate(&mut self, rng: &mut dyn Random) -> Result<(), Error> {
        self.0.generate(rng)
    }

    fn pubkey(&self) -> &[u8] {
        self.0.pubkey()
    }

    fn privkey(&self) -> &[u8] {
        self.0.privkey()
    }
}
