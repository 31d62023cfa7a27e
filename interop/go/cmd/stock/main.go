// Command stock is an unmodified go-libp2p host, with its default security transports.
package main

import (
	"libp2p-noise-hfs/interop/internal/contract"
	"libp2p-noise-hfs/interop/internal/node"
)

func main() {
	contract.Main(func(args contract.Args) error { return node.Run(args) })
}
