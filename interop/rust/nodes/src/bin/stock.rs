//! An unmodified rust-libp2p node.

use std::process::ExitCode;

use libp2p::{SwarmBuilder, noise, ping, tcp, yamux};

fn main() -> ExitCode {
    nodes::run(async |args| {
        let swarm = SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_tcp(
                tcp::Config::default(),
                noise::Config::new,
                yamux::Config::default,
            )?
            .with_behaviour(|_| ping::Behaviour::default())?
            .with_swarm_config(|config| config.with_idle_connection_timeout(nodes::TIME_LIMIT))
            .build();
        nodes::drive(swarm, args).await
    })
}
