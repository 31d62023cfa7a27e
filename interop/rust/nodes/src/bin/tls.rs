//! A rust-libp2p node with its own TLS and then `/noise`. It also prints what rustls says of the
//! handshake. With `--tls-only` as its last argument it leaves `/noise` out.

use std::process::ExitCode;

use libp2p::core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p::futures::future::BoxFuture;
use libp2p::futures::{AsyncRead, AsyncWrite, FutureExt, TryFutureExt};
use libp2p::identity::Keypair;
use libp2p::{PeerId, noise, tls};
use nodes::swarm;
use rustls::HandshakeKind;

type Secured<T> = (PeerId, tls::TlsStream<T>);

fn main() -> ExitCode {
    nodes::run(async |args| match args {
        [args @ .., "--tls-only"] => nodes::drive(swarm!(Reporting::new), args).await,
        _ => nodes::drive(swarm!((Reporting::new, noise::Config::new)), args).await,
    })
}

/// Wraps the upgrade, because the swarm's connections don't give their TLS state.
#[derive(Clone)]
struct Reporting(tls::Config);

impl Reporting {
    fn new(key: &Keypair) -> Result<Self, tls::certificate::GenError> {
        tls::Config::new(key).map(Self)
    }
}

impl UpgradeInfo for Reporting {
    type Info = &'static str;
    type InfoIter = <tls::Config as UpgradeInfo>::InfoIter;

    fn protocol_info(&self) -> Self::InfoIter {
        self.0.protocol_info()
    }
}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> InboundConnectionUpgrade<T> for Reporting {
    type Output = Secured<T>;
    type Error = tls::UpgradeError;
    type Future = BoxFuture<'static, Result<Self::Output, Self::Error>>;

    fn upgrade_inbound(self, socket: T, id: Self::Info) -> Self::Future {
        let upgrade = self.0.upgrade_inbound(socket, id);
        upgrade.inspect_ok(|secured| report(id, secured)).boxed()
    }
}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> OutboundConnectionUpgrade<T>
    for Reporting
{
    type Output = Secured<T>;
    type Error = tls::UpgradeError;
    type Future = BoxFuture<'static, Result<Self::Output, Self::Error>>;

    fn upgrade_outbound(self, socket: T, id: Self::Info) -> Self::Future {
        let upgrade = self.0.upgrade_outbound(socket, id);
        upgrade.inspect_ok(|secured| report(id, secured)).boxed()
    }
}

fn report<T>(id: &str, (_, stream): &Secured<T>) {
    let (_, state) = stream.get_ref();
    let retried = state.handshake_kind() == Some(HandshakeKind::FullWithHelloRetryRequest);

    println!("SECURITY {id}");
    if let Some(group) = state.negotiated_key_exchange_group() {
        println!("TLS_GROUP {:#06x}", u16::from(group.name()));
    }
    println!("TLS_RETRY {retried}");
}
