// Package contract has what every command of interop/README.md shares: arguments, a time limit
// and the last line.
package contract

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"
)

const timeLimit = 30 * time.Second

// Args is a parsed command line.
type Args struct {
	Listen bool
	Port   int
	// Peer is the listener's id. Only a whole node's dialer needs it.
	Peer string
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
	usage := errors.New("usage: listen|dial --port N [--peer ID]")
	if len(words) == 0 || (words[0] != "listen" && words[0] != "dial") {
		return Args{}, usage
	}

	args := Args{Listen: words[0] == "listen"}
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&args.Port, "port", -1, "")
	flags.StringVar(&args.Peer, "peer", "", "")
	if flags.Parse(words[1:]) != nil || flags.NArg() > 0 || args.Port < 0 {
		return Args{}, usage
	}
	return args, nil
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "ERROR", err)
	os.Exit(1)
}
