//! ML-KEM behind snow's `Kem` trait.

use ml_kem::array::typenum::Unsigned;
use ml_kem::{
    Decapsulate, DecapsulationKey, EncapsulationKey, KeyExport, KeySizeUser, MlKem512, MlKem768,
    MlKem1024, TryKeyInit,
};
use snow::Error;
use snow::types::{Kem, Random};

/// A parameter set of FIPS 203.
#[derive(Clone, Copy)]
pub enum Size {
    MlKem512,
    MlKem768,
    MlKem1024,
}

/// All the randomness that one side's KEM can use in one handshake.
#[derive(Clone, Copy)]
pub struct Entropy {
    /// `d` and then `z`, for `e1`.
    pub seed: [u8; 64],
    /// `m`, for `ekem1`.
    pub coins: [u8; 32],
}

impl Entropy {
    pub fn fresh() -> Result<Self, getrandom::Error> {
        let mut entropy = Self {
            seed: [0; 64],
            coins: [0; 32],
        };
        getrandom::fill(&mut entropy.seed)?;
        getrandom::fill(&mut entropy.coins)?;
        Ok(entropy)
    }
}

impl Size {
    pub fn name(self) -> &'static str {
        match self {
            Self::MlKem512 => "MLKEM512",
            Self::MlKem768 => "MLKEM768",
            Self::MlKem1024 => "MLKEM1024",
        }
    }

    pub(crate) fn kem(self, entropy: Entropy) -> Box<dyn Kem> {
        match self {
            Self::MlKem512 => Box::new(MlKem::<MlKem512>::new(self, entropy)),
            Self::MlKem768 => Box::new(MlKem::<MlKem768>::new(self, entropy)),
            Self::MlKem1024 => Box::new(MlKem::<MlKem1024>::new(self, entropy)),
        }
    }
}

struct MlKem<P: ml_kem::Kem> {
    size: Size,
    entropy: Entropy,
    secret: Option<P::DecapsulationKey>,
    public: Vec<u8>,
}

impl<P: ml_kem::Kem> MlKem<P> {
    fn new(size: Size, entropy: Entropy) -> Self {
        Self {
            size,
            entropy,
            secret: None,
            public: Vec::new(),
        }
    }
}

// A macro, because ml-kem doesn't export the trait that its deterministic functions are bound by.
macro_rules! implement_kem {
    ($($params:ty),*) => {$(
        impl Kem for MlKem<$params> {
            fn name(&self) -> &'static str {
                self.size.name()
            }

            fn pub_len(&self) -> usize {
                EncapsulationKey::<$params>::key_size()
            }

            fn ciphertext_len(&self) -> usize {
                <$params as ml_kem::Kem>::CiphertextSize::USIZE
            }

            fn shared_secret_len(&self) -> usize {
                <$params as ml_kem::Kem>::SharedKeySize::USIZE
            }

            fn generate(&mut self, _: &mut dyn Random) {
                let secret = DecapsulationKey::<$params>::from_seed(self.entropy.seed.into());
                self.public = secret.encapsulation_key().to_bytes().to_vec();
                self.secret = Some(secret);
            }

            fn pubkey(&self) -> &[u8] {
                &self.public
            }

            fn encapsulate(
                &self,
                public: &[u8],
                secret_out: &mut [u8],
                ciphertext_out: &mut [u8],
            ) -> Result<(usize, usize), Error> {
                // Parsing makes the modulus check of FIPS 203, 7.2.
                let key = EncapsulationKey::<$params>::new_from_slice(public);
                let key = key.map_err(|_| Error::Kem)?;
                let (ciphertext, secret) = key.encapsulate_deterministic(&self.entropy.coins.into());
                secret_out.copy_from_slice(&secret);
                ciphertext_out.copy_from_slice(&ciphertext);
                Ok((secret.len(), ciphertext.len()))
            }

            fn decapsulate(&self, ciphertext: &[u8], secret_out: &mut [u8]) -> Result<usize, Error> {
                let key = self.secret.as_ref().ok_or(Error::Kem)?;
                let secret = key.decapsulate(ciphertext.try_into().map_err(|_| Error::Kem)?);
                secret_out.copy_from_slice(&secret);
                Ok(secret.len())
            }
        }
    )*};
}

implement_kem!(MlKem512, MlKem768, MlKem1024);
