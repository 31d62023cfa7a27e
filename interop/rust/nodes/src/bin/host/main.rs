//! A rust-libp2p node that offers the Rust peer's handshake under the Working Draft's id, and then
//! `/noise`. With `--hybrid-only` as its last argument it leaves `/noise` out.

mod upgrade;

use std::process::ExitCode;

use libp2p::noise;
use nodes::swarm;

use crate::upgrade::Hybrid;

fn main() -> ExitCode {
    nodes::run(async |args| match args {
        [args @ .., "--hybrid-only"] => nodes::drive(swarm!(Hybrid::new), args).await,
        _ => nodes::drive(swarm!((Hybrid::new, noise::Config::new)), args).await,
    })
}
