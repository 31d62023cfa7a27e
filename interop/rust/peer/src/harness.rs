//! The harness contract: one handshake and one greeting each way, on loopback TCP.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result, ensure};
use libp2p_identity::PeerId;
use peer::handshake::{Handshake, PROTOCOL_NAME, Role};
use peer::identity::Identity;
use snow::TransportState;

const GREETING: &str = "hello from Rust";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const TAG_LENGTH: usize = 16;

/// A mistake made on purpose, for the matrix's negative controls.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Hashes the protocol name with `ML-KEM-768` in it.
    OldName,
    /// Prints another identity's peer id as its own.
    FalseId,
    /// Sends with the key that it should receive with.
    SwappedKeys,
}

pub fn run(role: Role, port: u16, fault: Option<Fault>) -> Result<()> {
    // `accept` has no time-out of its own.
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        eprintln!("ERROR timed out after {TIME_LIMIT:?}");
        process::exit(1);
    });

    let identity = Identity::generate()?;
    let reported = match fault {
        Some(Fault::FalseId) => Identity::generate()?.peer_id,
        _ => identity.peer_id,
    };
    println!("LOCAL {reported}");

    let mut socket = connect(role, port)?;
    let (remote, mut transport) = secure(&mut socket, role, &identity, fault)?;
    println!("PEER {remote}");

    if role == Role::Responder {
        send_greeting(&mut socket, &mut transport)?;
    }
    let greeting = read_line(&mut socket, &mut transport).context("reading the greeting")?;
    println!("RECV {greeting}");
    ensure!(greeting.starts_with("hello from "), "not a greeting");
    if role == Role::Initiator {
        send_greeting(&mut socket, &mut transport)?;
    }

    println!("INTEROP_OK");
    Ok(())
}

fn connect(role: Role, port: u16) -> Result<TcpStream> {
    let address = (Ipv4Addr::LOCALHOST, port);
    if role == Role::Initiator {
        return TcpStream::connect(address).context("connecting");
    }

    let listener = TcpListener::bind(address).context("listening")?;
    println!("READY {}", listener.local_addr()?.port());
    Ok(listener.accept()?.0)
}

fn secure(
    socket: &mut TcpStream,
    role: Role,
    identity: &Identity,
    fault: Option<Fault>,
) -> Result<(PeerId, TransportState)> {
    let name = match fault {
        Some(Fault::OldName) => &PROTOCOL_NAME.replace("MLKEM768", "ML-KEM-768"),
        _ => PROTOCOL_NAME,
    };
    let mut handshake = Handshake::new(name, role, identity)?;

    for number in 1..=3 {
        if handshake.noise.is_my_turn() {
            write_frame(socket, &handshake.write()?)?;
        } else {
            let message = read_frame(socket).context(format!("waiting for message {number}"))?;
            handshake.read(&message)?;
        }
    }

    let (first, second) = handshake.noise.dangerously_get_raw_split();
    let (remote, mut transport) = handshake.finish()?;
    if fault == Some(Fault::SwappedKeys) {
        transport.rekey_manually(Some(&second), Some(&first));
    }
    Ok((remote, transport))
}

fn send_greeting(socket: &mut TcpStream, transport: &mut TransportState) -> Result<()> {
    let line = format!("{GREETING}\n");
    let mut frame = vec![0; line.len() + TAG_LENGTH];
    transport.write_message(line.as_bytes(), &mut frame)?;
    write_frame(socket, &frame)?;
    println!("SENT {GREETING}");
    Ok(())
}

/// Frame boundaries carry no meaning (section 6), so a line may come in several.
fn read_line(socket: &mut TcpStream, transport: &mut TransportState) -> Result<String> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        let frame = read_frame(socket)?;
        let mut plaintext = vec![0; frame.len()];
        let length = transport.read_message(&frame, &mut plaintext)?;
        line.extend(&plaintext[..length]);
        ensure!(line.len() <= 1024, "it is too long");
    }
    line.pop();
    Ok(String::from_utf8(line)?)
}

fn write_frame(socket: &mut TcpStream, message: &[u8]) -> Result<()> {
    let length = u16::try_from(message.len())?.to_be_bytes();
    Ok(socket.write_all(&[&length, message].concat())?)
}

fn read_frame(socket: &mut TcpStream) -> Result<Vec<u8>> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    let mut message = vec![0; u16::from_be_bytes(length).into()];
    socket.read_exact(&mut message)?;
    Ok(message)
}
