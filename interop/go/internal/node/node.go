// Package node runs a go-libp2p host under the whole-node contract of interop/README.md.
package node

import (
	"context"
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/ping"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/multiformats/go-multiaddr"

	"libp2p-noise-hfs/interop/internal/contract"
)

// Run listens or dials with a host that has TCP, the given options, and defaults for the rest.
func Run(args contract.Args, options ...libp2p.Option) error {
	h, err := libp2p.New(append(options, libp2p.Identity(args.Identity), libp2p.Transport(tcp.NewTCPTransport), libp2p.NoListenAddrs)...)
	if err != nil {
		return err
	}
	defer h.Close()
	fmt.Println("LOCAL", h.ID())

	address, err := multiaddr.NewMultiaddr(fmt.Sprintf("/ip4/127.0.0.1/tcp/%d", args.Port))
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	signalClosed := sync.OnceFunc(func() { close(closed) })
	h.Network().Notify(&network.NotifyBundle{
		ConnectedF:    func(_ network.Network, conn network.Conn) { report(conn) },
		DisconnectedF: func(network.Network, network.Conn) { signalClosed() },
	})

	if args.Listen {
		err = listen(h, address)
	} else {
		err = dial(h, address, args.Peer)
	}
	if err == nil {
		<-closed
	}
	return err
}

func listen(h host.Host, address multiaddr.Multiaddr) error {
	if err := h.Network().Listen(address); err != nil {
		return err
	}
	port, err := h.Network().ListenAddresses()[0].ValueForProtocol(multiaddr.P_TCP)
	if err != nil {
		return err
	}
	fmt.Println("READY", port)
	return nil
}

func dial(h host.Host, address multiaddr.Multiaddr, listener string) error {
	id, err := peer.Decode(listener)
	if err != nil {
		return fmt.Errorf("--peer: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := h.Connect(ctx, peer.AddrInfo{ID: id, Addrs: []multiaddr.Multiaddr{address}}); err != nil {
		return err
	}

	result := <-ping.Ping(ctx, h, id)
	if result.Error != nil {
		return fmt.Errorf("ping: %w", result.Error)
	}
	cancel()
	fmt.Println("PING", result.RTT)
	return h.Network().ClosePeer(id)
}

func report(conn network.Conn) {
	fmt.Println("PEER", conn.RemotePeer())
	fmt.Println("SECURITY", conn.ConnState().Security)
	fmt.Println("MUXER", conn.ConnState().StreamMultiplexer)
}
