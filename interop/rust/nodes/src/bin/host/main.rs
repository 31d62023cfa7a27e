//! A rust-libp2p node that offers the Rust peer's handshake under the Working Draft's id, and then
//! `/noise`. With `--hybrid-only` as its last argument it leaves `/noise` out.

mod upgrade;

use std::process::ExitCode;

use libp2p::{SwarmBuilder, noise, ping, tcp, yamux};

use crate::upgrade::Hybrid;

// A macro, because the builder's type depends on the encrypters and can't be named.
macro_rules! swarm {
    ($security:expr) => {
        SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_tcp(tcp::Config::default(), $security, yamux::Config::default)?
            .with_behaviour(|_| ping::Behaviour::default())?
            .with_swarm_config(|config| config.with_idle_connection_timeout(nodes::TIME_LIMIT))
            .build()
    };
}

fn main() -> ExitCode {
    nodes::run(async |args| match args {
        [args @ .., "--hybrid-only"] => nodes::drive(swarm!(Hybrid::new), args).await,
        _ => nodes::drive(swarm!((Hybrid::new, noise::Config::new)), args).await,
    })
}
