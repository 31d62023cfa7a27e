//! An unmodified rust-libp2p node that keeps the whole-node contract of interop/README.md.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use libp2p::futures::StreamExt;
use libp2p::multiaddr::Protocol;
use libp2p::swarm::SwarmEvent;
use libp2p::{Multiaddr, SwarmBuilder, noise, ping, tcp, yamux};

const TIME_LIMIT: Duration = Duration::from_secs(30);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = tokio::time::timeout(TIME_LIMIT, run()).await;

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

async fn run() -> Result<()> {
    let mut swarm = SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(
            tcp::Config::default(),
            noise::Config::new,
            yamux::Config::default,
        )?
        .with_behaviour(|_| ping::Behaviour::default())?
        .with_swarm_config(|config| config.with_idle_connection_timeout(TIME_LIMIT))
        .build();
    println!("LOCAL {}", swarm.local_peer_id());

    let args: Vec<String> = std::env::args().skip(1).collect();
    let dialing = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["listen", "--port", port] => {
            swarm.listen_on(format!("/ip4/127.0.0.1/tcp/{port}").parse()?)?;
            false
        }
        ["dial", "--port", port, "--peer", peer] => {
            swarm.dial(format!("/ip4/127.0.0.1/tcp/{port}/p2p/{peer}").parse::<Multiaddr>()?)?;
            true
        }
        _ => bail!("usage: stock listen --port N, or stock dial --port N --peer ID"),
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
            SwarmEvent::IncomingConnectionError { error, .. } => bail!("accepting: {error}"),
            _ => {}
        }
    }
}
