// Package hfs is a go-libp2p security transport for /noise-mlkem768-hfs/0.2.0. Section numbers
// refer to NOISE_HFS_SPEC.md. It is a test peer, and doesn't know the transcript binding.
package hfs

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/security/noise/pb"
	"google.golang.org/protobuf/proto"
)

// ID is the multistream-select id.
const ID = "/noise-mlkem768-hfs/0.2.0"

const signaturePrefix = "noise-libp2p-static-key:"

// Transport secures connections for one identity, with one static key.
type Transport struct {
	local          peer.ID
	static         *ecdh.PrivateKey
	muxers         []protocol.ID
	key, signature []byte
	prover         *Prover
}

var _ sec.SecureTransport = (*Transport)(nil)

// New signs a fresh static key. The muxers, in order of preference, are offered in the handshake.
// With a nil prover it sends no proof, and skips the peer's as an unknown field.
func New(identity crypto.PrivKey, muxers []protocol.ID, prover *Prover) (*Transport, error) {
	local, err := peer.IDFromPrivateKey(identity)
	if err != nil {
		return nil, err
	}
	static, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	key, err := crypto.MarshalPublicKey(identity.GetPublic())
	if err != nil {
		return nil, err
	}
	signature, err := identity.Sign(signed(static.PublicKey().Bytes()))
	return &Transport{local: local, static: static, muxers: muxers, key: key, signature: signature, prover: prover}, err
}

// ID implements sec.SecureTransport.
func (t *Transport) ID() protocol.ID { return ID }

// SecureOutbound runs the handshake as the initiator. An empty expected id accepts any peer.
func (t *Transport) SecureOutbound(ctx context.Context, raw net.Conn, expected peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, raw, expected, t.initiate)
}

// SecureInbound runs the handshake as the responder. An empty expected id accepts any peer.
func (t *Transport) SecureInbound(ctx context.Context, raw net.Conn, expected peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, raw, expected, t.respond)
}

type role func(c *conn, hs *handshake, expected peer.ID) error

func (t *Transport) secure(ctx context.Context, raw net.Conn, expected peer.ID, run role) (sec.SecureConn, error) {
	c := &conn{Conn: raw, local: t.local}
	// Closing the socket is what interrupts a blocked read.
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	hs, err := newHandshake(t.static)
	if err == nil {
		err = run(c, hs, expected)
	}
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return c, nil
}

func (t *Transport) initiate(c *conn, hs *handshake, expected peer.ID) error {
	if err := c.sendMessage(hs.writeMessage1()); err != nil {
		return fmt.Errorf("writing message 1: %w", err)
	}
	theirs, err := c.authenticate(hs, hs.readMessage2, expected)
	if err != nil {
		return fmt.Errorf("reading message 2: %w", err)
	}
	if err = t.checkProof(theirs, statement{responderRole, c.remote, hs.payloadHash}); err != nil {
		return fmt.Errorf("reading message 2: %w", err)
	}
	if c.muxer, err = chooseMuxer(t.muxers, muxersOf(theirs)); err != nil {
		return err
	}
	if err = c.sendMessage(hs.writeMessage3(t.payload(initiatorRole))); err != nil {
		return fmt.Errorf("writing message 3: %w", err)
	}
	c.send, c.receive, err = hs.split()
	return err
}

func (t *Transport) respond(c *conn, hs *handshake, expected peer.ID) error {
	message, err := readFrame(c.Conn)
	if err == nil {
		err = hs.readMessage1(message)
	}
	if err != nil {
		return fmt.Errorf("reading message 1: %w", err)
	}
	if err = c.sendMessage(hs.writeMessage2(t.payload(responderRole))); err != nil {
		return fmt.Errorf("writing message 2: %w", err)
	}
	theirs, err := c.authenticate(hs, hs.readMessage3, expected)
	if err != nil {
		return fmt.Errorf("reading message 3: %w", err)
	}
	if err = t.checkProof(theirs, statement{initiatorRole, c.remote, hs.payloadHash}); err != nil {
		return fmt.Errorf("reading message 3: %w", err)
	}
	if c.muxer, err = chooseMuxer(muxersOf(theirs), t.muxers); err != nil {
		return err
	}
	c.receive, c.send, err = hs.split()
	return err
}

// payload carries the proof as an unknown field, since go-libp2p's protobuf has no name for it.
func (t *Transport) payload(role byte) payloadFunc {
	return func(h []byte) ([]byte, error) {
		extensions := &pb.NoiseExtensions{StreamMuxers: protocol.ConvertToStrings(t.muxers)}
		if t.prover != nil {
			field, err := t.prover.prove(statement{role, t.local, h})
			if err != nil {
				return nil, err
			}
			extensions.ProtoReflect().SetUnknown(field)
		}
		return proto.Marshal(&pb.NoiseHandshakePayload{IdentityKey: t.key, IdentitySig: t.signature, Extensions: extensions})
	}
}

func (t *Transport) checkProof(theirs *pb.NoiseExtensions, s statement) error {
	if t.prover == nil {
		return nil
	}
	fingerprint, err := checkProof(theirs.ProtoReflect().GetUnknown(), s)
	if fingerprint != "" {
		t.prover.OnProof(fingerprint)
	}
	return err
}

func (c *conn) sendMessage(message []byte, err error) error {
	if err != nil {
		return err
	}
	return writeFrame(c.Conn, message)
}

// authenticate reads the message that holds the peer's payload (section 5) and returns its extensions.
func (c *conn) authenticate(hs *handshake, read func([]byte) ([]byte, error), expected peer.ID) (*pb.NoiseExtensions, error) {
	message, err := readFrame(c.Conn)
	if err != nil {
		return nil, err
	}
	plaintext, err := read(message)
	if err != nil {
		return nil, err
	}
	var payload pb.NoiseHandshakePayload
	if err = proto.Unmarshal(plaintext, &payload); err != nil {
		return nil, err
	}
	if c.remoteKey, err = crypto.UnmarshalPublicKey(payload.GetIdentityKey()); err != nil {
		return nil, err
	}
	if ok, err := c.remoteKey.Verify(signed(hs.rs), payload.GetIdentitySig()); err != nil || !ok {
		return nil, errors.New("wrong identity signature")
	}
	if c.remote, err = peer.IDFromPublicKey(c.remoteKey); err != nil {
		return nil, err
	}
	if expected != "" && expected != c.remote {
		return nil, sec.ErrPeerIDMismatch{Expected: expected, Actual: c.remote}
	}
	return payload.GetExtensions(), nil
}

func muxersOf(extensions *pb.NoiseExtensions) []protocol.ID {
	return protocol.ConvertFromStrings(extensions.GetStreamMuxers())
}

func signed(static []byte) []byte {
	return append([]byte(signaturePrefix), static...)
}

// chooseMuxer returns an empty id when the choice is left to multistream-select.
func chooseMuxer(initiator, responder []protocol.ID) (protocol.ID, error) {
	if len(initiator) == 0 || len(responder) == 0 {
		return "", nil
	}
	for _, id := range initiator {
		if slices.Contains(responder, id) {
			return id, nil
		}
	}
	return "", errors.New("no muxer in common")
}
