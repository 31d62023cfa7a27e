// Package hybrid sets up the hybrid transport as the command line asks.
package hybrid

import (
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/protocol"

	"libp2p-noise-hfs/interop/hfs"
	"libp2p-noise-hfs/interop/internal/contract"
)

// New makes a transport that knows the ML-DSA proof only if --proof was given.
func New(args contract.Args, muxers []protocol.ID) (*hfs.Transport, error) {
	if args.Fault != "" && !(args.Proof && slices.Contains(hfs.Faults, args.Fault)) {
		return nil, fmt.Errorf("--fault needs --proof, and is one of %v", hfs.Faults)
	}
	if !args.Proof {
		return hfs.New(args.Identity, muxers, nil)
	}

	prover, err := hfs.NewProver(args.Identity)
	if err != nil {
		return nil, err
	}
	prover.Fault = args.Fault
	prover.OnProof = func(fingerprint string) { fmt.Println("PEER_FINGERPRINT", fingerprint) }
	fmt.Println("LOCAL_FINGERPRINT", prover.Fingerprint())
	return hfs.New(args.Identity, muxers, prover)
}
