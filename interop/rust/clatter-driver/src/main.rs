//! Prints vectors for clatter's PQNoise and hybrid patterns, or runs one end of one of them.

mod family;
mod live;
mod patterns;
mod record;
mod recorder;

use anyhow::{Context, Result, bail};
use clatter::Handshaker;
use clatter::crypto::cipher::{AesGcm, ChaChaPoly};
use clatter::crypto::hash::{Blake2b, Blake2s, Sha256, Sha512};
use clatter::crypto::kem::rust_crypto_ml_kem::{MlKem512, MlKem768, MlKem1024};
use clatter::handshakepattern::HandshakePattern;
use clatter::traits::{Cipher, Hash, Kem};
use vector_format::Vector;

use crate::family::{Family, Hybrid, Pq};

/// A pattern with its algorithms, which clatter takes as types.
struct Protocol {
    name: String,
    pattern: HandshakePattern,
    record: fn(&HandshakePattern) -> Result<Vector>,
    live: fn(&HandshakePattern, bool) -> Result<()>,
}

fn main() -> Result<()> {
    // Between them: each KEM size, cipher and hash.
    let suites = [
        suite::<MlKem768, ChaChaPoly, Sha256>(),
        suite::<MlKem512, AesGcm, Blake2s>(),
        suite::<MlKem1024, ChaChaPoly, Blake2b>(),
        suite::<MlKem768, AesGcm, Sha512>(),
    ];
    let mut protocols = suites.iter().flatten();
    let args: Vec<String> = std::env::args().skip(1).collect();

    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            let vectors = protocols.map(|it| (it.record)(&it.pattern).context(it.name.clone()));
            vector_format::print(vectors.collect::<Result<_>>()?);
            Ok(())
        }
        [role @ ("initiator" | "responder"), name] => {
            let it = protocols
                .find(|it| it.name == name)
                .context("unknown protocol")?;
            (it.live)(&it.pattern, role == "initiator")
        }
        _ => bail!("usage: clatter-driver [initiator|responder PROTOCOL_NAME]"),
    }
}

fn suite<K: Kem, C: Cipher, H: Hash>() -> Vec<Protocol> {
    let pq = patterns::pq().into_iter().map(protocol::<Pq<K>, C, H>);
    let hybrid = patterns::hybrid()
        .into_iter()
        .map(protocol::<Hybrid<K>, C, H>);
    pq.chain(hybrid).collect()
}

fn protocol<F: Family, C: Cipher, H: Hash>(pattern: HandshakePattern) -> Protocol {
    Protocol {
        name: F::End::<C, H>::build_name(&pattern).to_string(),
        pattern,
        record: record::record::<F, C, H>,
        live: live::live::<F, C, H>,
    }
}
