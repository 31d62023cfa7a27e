package hfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

const maxPlaintext = math.MaxUint16 - tagSize

// conn carries the frames of section 6.
type conn struct {
	net.Conn
	local, remote peer.ID
	remoteKey     crypto.PubKey
	muxer         protocol.ID

	writeLock sync.Mutex
	send      *cipherState

	readLock sync.Mutex
	receive  *cipherState
	unread   []byte
	// readErr is permanent, a time-out included: the stream may have stopped inside a frame.
	readErr error
}

func (c *conn) Read(buffer []byte) (int, error) {
	c.readLock.Lock()
	defer c.readLock.Unlock()

	// A loop, because a frame may be empty.
	for len(c.unread) == 0 && c.readErr == nil {
		c.unread, c.readErr = c.readPlaintext()
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, c.readErr
}

func (c *conn) readPlaintext() ([]byte, error) {
	frame, err := readFrame(c.Conn)
	if err != nil {
		return nil, err
	}
	plaintext, err := c.receive.decrypt(nil, frame)
	if err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("decrypting a frame: %w", err)
	}
	return plaintext, nil
}

func (c *conn) Write(data []byte) (int, error) {
	c.writeLock.Lock()
	defer c.writeLock.Unlock()

	written := 0
	for plaintext := range slices.Chunk(data, maxPlaintext) {
		if err := c.sendMessage(c.send.encrypt(nil, plaintext)); err != nil {
			return written, err
		}
		written += len(plaintext)
	}
	return written, nil
}

func (c *conn) LocalPeer() peer.ID             { return c.local }
func (c *conn) RemotePeer() peer.ID            { return c.remote }
func (c *conn) RemotePublicKey() crypto.PubKey { return c.remoteKey }

func (c *conn) ConnState() network.ConnectionState {
	return network.ConnectionState{StreamMultiplexer: c.muxer, UsedEarlyMuxerNegotiation: c.muxer != ""}
}

func writeFrame(w io.Writer, message []byte) error {
	if len(message) > math.MaxUint16 {
		return fmt.Errorf("%d bytes don't fit a frame", len(message))
	}
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var length [2]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	message := make([]byte, binary.BigEndian.Uint16(length[:]))
	_, err := io.ReadFull(r, message)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the length promised more
	}
	return message, err
}
