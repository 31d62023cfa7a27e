//! The random source that clatter is given.

use std::cell::RefCell;

use clatter::rand_core::{self, CryptoRng, RngCore, impls};

thread_local! {
    // clatter makes its own generator with `Default`, so the record can't live in the value.
    static DRAWN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// System randomness that remembers what was drawn: the vector's seeds and coins.
#[derive(Clone, Default)]
pub struct Recorder;

impl Recorder {
    pub fn take() -> Vec<u8> {
        DRAWN.take()
    }
}

impl CryptoRng for Recorder {}

impl RngCore for Recorder {
    fn fill_bytes(&mut self, out: &mut [u8]) {
        getrandom::fill(out).expect("the system has no random source");
        DRAWN.with_borrow_mut(|drawn| drawn.extend_from_slice(out));
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(out);
        Ok(())
    }

    fn next_u32(&mut self) -> u32 {
        impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_fill(self)
    }
}
