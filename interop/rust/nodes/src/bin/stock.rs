//! An unmodified rust-libp2p node.

use std::process::ExitCode;

use libp2p::noise;
use nodes::swarm;

fn main() -> ExitCode {
    nodes::run(async |args| nodes::drive(swarm!(noise::Config::new), args).await)
}
