// Command peer keeps the harness contract: one handshake and one greeting each way.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"

	"libp2p-noise-hfs/interop/hfs"
	"libp2p-noise-hfs/interop/internal/contract"
	"libp2p-noise-hfs/interop/internal/hybrid"
)

const (
	greeting        = "hello from Go"
	maxGreetingSize = 1024
)

func main() { contract.Main(run) }

func run(args contract.Args) error {
	local, err := peer.IDFromPrivateKey(args.Identity)
	if err != nil {
		return err
	}
	fmt.Println("LOCAL", local)

	transport, err := hybrid.New(args, nil)
	if err != nil {
		return err
	}
	connect, first, second := dial, readGreeting, sendGreeting
	if args.Listen {
		connect, first, second = accept, sendGreeting, readGreeting
	}
	conn, err := connect(transport, fmt.Sprintf("127.0.0.1:%d", args.Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Println("PEER", conn.RemotePeer())

	if err := first(conn); err != nil {
		return err
	}
	return second(conn)
}

func dial(transport *hfs.Transport, address string) (sec.SecureConn, error) {
	raw, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return transport.SecureOutbound(context.Background(), raw, "")
}

func accept(transport *hfs.Transport, address string) (sec.SecureConn, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	fmt.Println("READY", listener.Addr().(*net.TCPAddr).Port)

	raw, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	return transport.SecureInbound(context.Background(), raw, "")
}

func sendGreeting(conn net.Conn) error {
	if _, err := fmt.Fprintln(conn, greeting); err != nil {
		return fmt.Errorf("sending the greeting: %w", err)
	}
	fmt.Println("SENT", greeting)
	return nil
}

func readGreeting(conn net.Conn) error {
	line, err := bufio.NewReader(io.LimitReader(conn, maxGreetingSize)).ReadString('\n')
	if err != nil {
		return fmt.Errorf("reading the greeting: %w", err)
	}
	fmt.Print("RECV ", line)
	if !strings.HasPrefix(line, "hello from ") {
		return errors.New("not a greeting")
	}
	return nil
}
