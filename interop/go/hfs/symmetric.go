package hfs

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

const tagSize = chacha20poly1305.Overhead

var errNonceExhausted = errors.New("the nonce is exhausted")

// cipherState is Noise's CipherState (5.1), once it has a key.
type cipherState struct {
	aead cipher.AEAD
	n    uint64
}

func newCipherState(key []byte) (*cipherState, error) {
	aead, err := chacha20poly1305.New(key)
	return &cipherState{aead: aead}, err
}

func (c *cipherState) nextNonce() ([]byte, error) {
	if c.n == math.MaxUint64 {
		return nil, errNonceExhausted
	}
	nonce := binary.LittleEndian.AppendUint64(make([]byte, 4), c.n)
	c.n++
	return nonce, nil
}

func (c *cipherState) encrypt(ad, plaintext []byte) ([]byte, error) {
	nonce, err := c.nextNonce()
	if err != nil {
		return nil, err
	}
	return c.aead.Seal(nil, nonce, plaintext, ad), nil
}

// decrypt uses up its nonce even when it fails, since every failure ends the connection.
func (c *cipherState) decrypt(ad, ciphertext []byte) ([]byte, error) {
	nonce, err := c.nextNonce()
	if err != nil {
		return nil, err
	}
	return c.aead.Open(nil, nonce, ciphertext, ad)
}

// symmetricState is Noise's SymmetricState (5.2). Its first error sticks and makes the later steps
// do nothing, so that a message reads as its list of tokens with one check at the end.
type symmetricState struct {
	ck, h  []byte
	cipher *cipherState
	err    error
}

func newSymmetricState() *symmetricState {
	name := sha256.Sum256([]byte(protocolName))
	s := &symmetricState{ck: name[:], h: name[:]}
	s.mixHash(nil) // the empty prologue
	return s
}

func (s *symmetricState) mixHash(data []byte) {
	sum := sha256.Sum256(slices.Concat(s.h, data))
	s.h = sum[:]
}

// derive is Noise's HKDF with two outputs: RFC 5869 with ck as the salt and no info.
func (s *symmetricState) derive(input []byte) (first, second []byte, err error) {
	out, err := hkdf.Key(sha256.New, input, s.ck, "", 2*sha256.Size)
	if err != nil {
		return nil, nil, err
	}
	return out[:sha256.Size], out[sha256.Size:], nil
}

func (s *symmetricState) mixKey(input []byte) {
	if s.err != nil {
		return
	}
	var key []byte
	if s.ck, key, s.err = s.derive(input); s.err == nil {
		s.cipher, s.err = newCipherState(key)
	}
}

func (s *symmetricState) encryptAndHash(plaintext []byte) []byte {
	ciphertext := plaintext
	if s.err == nil && s.cipher != nil {
		ciphertext, s.err = s.cipher.encrypt(s.h, plaintext)
	}
	s.mixHash(ciphertext)
	return ciphertext
}

func (s *symmetricState) decryptAndHash(ciphertext []byte) []byte {
	plaintext := ciphertext
	if s.err == nil && s.cipher != nil {
		plaintext, s.err = s.cipher.decrypt(s.h, ciphertext)
	}
	s.mixHash(ciphertext)
	return plaintext
}

func (s *symmetricState) split() (initiator, responder *cipherState, err error) {
	first, second, err := s.derive(nil)
	if err != nil {
		return nil, nil, err
	}
	if initiator, err = newCipherState(first); err != nil {
		return nil, nil, err
	}
	responder, err = newCipherState(second)
	return initiator, responder, err
}
