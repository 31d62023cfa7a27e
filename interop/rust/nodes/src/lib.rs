//! The whole-node contract of interop/README.md, for any rust-libp2p swarm.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use libp2p::futures::StreamExt;
use libp2p::multiaddr::Protocol;
use libp2p::swarm::SwarmEvent;
use libp2p::{Multiaddr, Swarm, ping};

pub const TIME_LIMIT: Duration = Duration::from_secs(30);

/// A swarm with TCP, the given encrypters, yamux and ping. It is a macro because the builder's type
/// depends on the encrypters and can't be named.
#[macro_export]
macro_rules! swarm {
    ($security:expr) => {
        libp2p::SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_tcp(
                libp2p::tcp::Config::default(),
                $security,
                libp2p::yamux::Config::default,
            )?
            .with_behaviour(|_| libp2p::ping::Behaviour::default())?
            .with_swarm_config(|config| config.with_idle_connection_timeout($crate::TIME_LIMIT))
            .build()
    };
}

/// Runs `node` on the command's arguments, and reports its end as the contract asks.
#[tokio::main(flavor = "current_thread")]
pub async fn run(node: impl AsyncFnOnce(&[&str]) -> Result<()>) -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = tokio::time::timeout(TIME_LIMIT, node(&args)).await;

    match outcome.context("timed out").and_then(|result| result) {
        Ok(()) => {
            println!("INTEROP_OK");
            ExitCode::SUCCESS
        }
        Err(err) => {
            eprintln!("ERROR {err:#}");
            ExitCode::FAILURE
        }
    }
}

/// Listens or dials, until the one connection has closed. With `--patient`, a listener outlives failed upgrades.
pub async fn drive(mut swarm: Swarm<ping::Behaviour>, args: &[&str]) -> Result<()> {
    println!("LOCAL {}", swarm.local_peer_id());

    let patient = args.contains(&"--patient");
    let dialing = match args {
        ["listen", "--port", port] | ["listen", "--port", port, "--patient"] => {
            swarm.listen_on(format!("/ip4/127.0.0.1/tcp/{port}").parse()?)?;
            false
        }
        ["dial", "--port", port, "--peer", peer] => {
            swarm.dial(format!("/ip4/127.0.0.1/tcp/{port}/p2p/{peer}").parse::<Multiaddr>()?)?;
            true
        }
        _ => bail!("expected listen --port N, or dial --port N --peer ID"),
    };

    let mut pinged = false;
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::NewListenAddr { mut address, .. } => {
                if let Some(Protocol::Tcp(port)) = address.pop() {
                    println!("READY {port}");
                }
            }
            SwarmEvent::ConnectionEstablished { peer_id, .. } => println!("PEER {peer_id}"),
            // This behaviour pings from both ends. The listener's ping may lose to the close.
            SwarmEvent::Behaviour(event) if dialing => {
                println!("PING {:?}", event.result.context("ping")?);
                pinged = true;
                swarm.close_connection(event.connection);
            }
            SwarmEvent::ConnectionClosed { cause, .. } => {
                ensure!(pinged || !dialing, "closed before the ping: {cause:?}");
                return Ok(());
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => bail!("dialing: {error}"),
            SwarmEvent::IncomingConnectionError { error, .. } if !patient => {
                bail!("accepting: {error}")
            }
            _ => {}
        }
    }
}
