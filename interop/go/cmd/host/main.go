// Command host is a go-libp2p host that prefers the hybrid handshake and also has /noise.
package main

import (
	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"

	"libp2p-noise-hfs/interop/hfs"
	"libp2p-noise-hfs/interop/internal/contract"
	"libp2p-noise-hfs/interop/internal/hybrid"
	"libp2p-noise-hfs/interop/internal/node"
)

func main() { contract.Main(run) }

func run(args contract.Args) error {
	// This has parameters that libp2p.Security fills in, the id first. Adapting here keeps the
	// upgrader, and all that it imports, out of package hfs.
	newHybrid := func(_ protocol.ID, muxers []upgrader.StreamMuxer) (*hfs.Transport, error) {
		ids := make([]protocol.ID, len(muxers))
		for i, muxer := range muxers {
			ids[i] = muxer.ID
		}
		return hybrid.New(args, ids)
	}
	return node.Run(args, libp2p.Security(hfs.ID, newHybrid), libp2p.Security(noise.ID, noise.New))
}
