// Command tls is a go-libp2p host with its own TLS and then /noise, as by default. It also prints
// what crypto/tls says of the handshake.
package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"

	"libp2p-noise-hfs/interop/internal/contract"
	"libp2p-noise-hfs/interop/internal/node"
)

func main() {
	contract.Main(func(args contract.Args) error {
		return node.Run(args, libp2p.Security(libp2ptls.ID, newReporting), libp2p.Security(noise.ID, noise.New))
	})
}

// reporting wraps the transport, because the host's connections don't give their TLS state.
type reporting struct{ *libp2ptls.Transport }

func newReporting(id protocol.ID, identity crypto.PrivKey, muxers []upgrader.StreamMuxer) (reporting, error) {
	transport, err := libp2ptls.New(id, identity, muxers)
	return reporting{transport}, err
}

func (r reporting) SecureInbound(ctx context.Context, conn net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return report(r.Transport.SecureInbound(ctx, conn, remote))
}

func (r reporting) SecureOutbound(ctx context.Context, conn net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return report(r.Transport.SecureOutbound(ctx, conn, remote))
}

func report(conn sec.SecureConn, err error) (sec.SecureConn, error) {
	if err != nil {
		return nil, err
	}
	state := conn.(interface{ ConnectionState() tls.ConnectionState }).ConnectionState()
	fmt.Printf("TLS_GROUP 0x%04x\n", uint16(state.CurveID))
	fmt.Println("TLS_RETRY", state.HelloRetryRequest)
	return conn, nil
}
