// Package contract has what every command of interop/README.md shares: arguments, a time limit
// and the last line.
package contract

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
)

const timeLimit = 30 * time.Second

// Args is a parsed command line.
type Args struct {
	Listen bool
	Port   int
	// Peer is the listener's id. Only a whole node's dialer needs it.
	Peer string
	// Identity is an Ed25519 key: that of --seed, or a fresh one.
	Identity crypto.PrivKey
	// Proof and Fault are for the commands that have the hybrid handshake.
	Proof bool
	Fault string
}

// Main runs a command and reports how it ended.
func Main(run func(Args) error) {
	time.AfterFunc(timeLimit, func() { fail(fmt.Errorf("timed out after %s", timeLimit)) })

	args, err := parse(os.Args[1:])
	if err == nil {
		err = run(args)
	}
	if err != nil {
		fail(err)
	}
	fmt.Println("INTEROP_OK")
}

func parse(words []string) (Args, error) {
	usage := errors.New("usage: listen|dial --port N [--peer ID] [--seed HEX] [--proof [--fault NAME]]")
	if len(words) == 0 || (words[0] != "listen" && words[0] != "dial") {
		return Args{}, usage
	}

	args := Args{Listen: words[0] == "listen"}
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&args.Port, "port", -1, "")
	flags.StringVar(&args.Peer, "peer", "", "")
	flags.BoolVar(&args.Proof, "proof", false, "")
	flags.StringVar(&args.Fault, "fault", "", "")
	seed := flags.String("seed", "", "")
	if flags.Parse(words[1:]) != nil || flags.NArg() > 0 || args.Port < 0 {
		return Args{}, usage
	}
	var err error
	args.Identity, err = identityOf(*seed)
	return args, err
}

func identityOf(hexSeed string) (crypto.PrivKey, error) {
	if hexSeed == "" {
		identity, _, err := crypto.GenerateKeyPair(crypto.Ed25519, 0)
		return identity, err
	}
	seed, err := hex.DecodeString(hexSeed)
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, errors.New("--seed needs 64 hex digits")
	}
	return crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "ERROR", err)
	os.Exit(1)
}
