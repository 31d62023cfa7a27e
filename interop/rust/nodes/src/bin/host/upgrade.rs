//! The Rust peer's handshake as a security upgrade of rust-libp2p.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use libp2p::PeerId;
use libp2p::core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p::futures::future::BoxFuture;
use libp2p::futures::{AsyncRead, AsyncWrite, FutureExt, SinkExt, StreamExt, TryFutureExt};
use libp2p::identity::Keypair;
use peer::handshake::{Handshake, PROTOCOL_NAME, Role};
use peer::identity::Identity;
use rw_stream_sink::RwStreamSink;
use snow::TransportState;
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder, Framed, LengthDelimitedCodec};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

const PROTOCOL_ID: &str = "/noise-mlkem768-hfs/0.1.0";
const TAG_LENGTH: usize = 16;
const MAX_PLAINTEXT: usize = u16::MAX as usize - TAG_LENGTH;

type Secured<T> = (PeerId, RwStreamSink<Framed<Compat<T>, Transport>>);

#[derive(Clone)]
pub struct Hybrid(Arc<Identity>);

impl Hybrid {
    pub fn new(key: &Keypair) -> io::Result<Self> {
        let identity = Identity::new(key).map_err(io::Error::other)?;
        Ok(Self(Arc::new(identity)))
    }

    async fn secure<T: AsyncRead + AsyncWrite + Unpin>(
        self,
        socket: T,
        role: Role,
    ) -> Result<Secured<T>> {
        let mut socket = LengthDelimitedCodec::builder()
            .length_field_type::<u16>()
            .new_framed(socket.compat());
        let mut handshake = Handshake::new(PROTOCOL_NAME, role, &self.0)?;

        for number in 1..=3 {
            if handshake.noise.is_my_turn() {
                socket.send(Bytes::from(handshake.write()?)).await?;
            } else {
                let message = socket
                    .next()
                    .await
                    .context(format!("closed before message {number}"))?;
                handshake.read(&message?)?;
            }
        }

        let (remote, noise) = handshake.finish()?;
        println!("SECURITY {PROTOCOL_ID}");
        Ok((
            remote,
            RwStreamSink::new(socket.map_codec(|frames| Transport { frames, noise })),
        ))
    }
}

impl UpgradeInfo for Hybrid {
    type Info = &'static str;
    type InfoIter = [&'static str; 1];

    fn protocol_info(&self) -> Self::InfoIter {
        [PROTOCOL_ID]
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> InboundConnectionUpgrade<T> for Hybrid {
    type Output = Secured<T>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Secured<T>>>;

    fn upgrade_inbound(self, socket: T, _: Self::Info) -> Self::Future {
        self.secure(socket, Role::Responder)
            .map_err(io::Error::other)
            .boxed()
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> OutboundConnectionUpgrade<T> for Hybrid {
    type Output = Secured<T>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Secured<T>>>;

    fn upgrade_outbound(self, socket: T, _: Self::Info) -> Self::Future {
        self.secure(socket, Role::Initiator)
            .map_err(io::Error::other)
            .boxed()
    }
}

/// Seals and opens the frames that follow the handshake.
pub struct Transport {
    frames: LengthDelimitedCodec,
    noise: TransportState,
}

impl Encoder<Vec<u8>> for Transport {
    type Error = io::Error;

    fn encode(&mut self, data: Vec<u8>, wire: &mut BytesMut) -> io::Result<()> {
        for plaintext in data.chunks(MAX_PLAINTEXT) {
            let mut frame = BytesMut::zeroed(plaintext.len() + TAG_LENGTH);
            self.noise
                .write_message(plaintext, &mut frame)
                .map_err(io::Error::other)?;
            self.frames.encode(frame.freeze(), wire)?;
        }
        Ok(())
    }
}

impl Decoder for Transport {
    type Item = Vec<u8>;
    type Error = io::Error;

    fn decode(&mut self, wire: &mut BytesMut) -> io::Result<Option<Vec<u8>>> {
        let Some(frame) = self.frames.decode(wire)? else {
            return Ok(None);
        };
        let mut plaintext = vec![0; frame.len().saturating_sub(TAG_LENGTH)];
        self.noise
            .read_message(&frame, &mut plaintext)
            .map_err(io::Error::other)?;
        Ok(Some(plaintext))
    }
}
