//! The harness commands, which interop/README.md describes.

mod harness;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use peer::handshake::Role;

use crate::harness::Fault;

const USAGE: &str = "usage: peer listen|dial --port N [--fault NAME]";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();

    match run(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(err) => {
            eprintln!("ERROR {err:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[&str]) -> Result<()> {
    let (role, port, rest) = match args {
        ["listen", "--port", port, rest @ ..] => (Role::Responder, port, rest),
        ["dial", "--port", port, rest @ ..] => (Role::Initiator, port, rest),
        _ => bail!(USAGE),
    };
    let fault = match rest {
        [] => None,
        ["--fault", "old-name"] => Some(Fault::OldName),
        ["--fault", "false-id"] => Some(Fault::FalseId),
        ["--fault", "swapped-keys"] => Some(Fault::SwappedKeys),
        _ => bail!(USAGE),
    };

    harness::run(role, port.parse().context("--port")?, fault)
}
