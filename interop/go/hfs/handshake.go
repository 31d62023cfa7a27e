package hfs

import (
	"crypto/ecdh"
	"crypto/mlkem"
	"crypto/rand"
	"fmt"
	"slices"
)

const protocolName = "Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256"

// The offsets of section 4.
const (
	dhSize          = 32
	message1Size    = dhSize + mlkem.EncapsulationKeySize768
	message2Static  = dhSize + mlkem.CiphertextSize768 + tagSize
	message2Payload = message2Static + dhSize + tagSize
	message3Payload = dhSize + tagSize
)

// handshake is one side of XXhfs (section 3), without I/O:
//
//	-> e, e1
//	<- e, ee, ekem1, s, es
//	-> s, se
type handshake struct {
	*symmetricState
	s, e   *ecdh.PrivateKey
	rs, re []byte
	e1     *mlkem.DecapsulationKey768
	re1    *mlkem.EncapsulationKey768
	// payloadHash is the h that the peer's payload was sealed under.
	payloadHash []byte
}

// payloadFunc makes a payload, given the h that it will be sealed under.
type payloadFunc func(h []byte) ([]byte, error)

func newHandshake(static *ecdh.PrivateKey) (*handshake, error) {
	e, err := ecdh.X25519().GenerateKey(rand.Reader)
	return &handshake{symmetricState: newSymmetricState(), s: static, e: e}, err
}

func (hs *handshake) writeMessage1() ([]byte, error) {
	if hs.e1, hs.err = mlkem.GenerateKey768(); hs.err != nil {
		return nil, hs.err
	}
	e := hs.e.PublicKey().Bytes()
	hs.mixHash(e)
	e1 := hs.encryptAndHash(hs.e1.EncapsulationKey().Bytes())
	hs.encryptAndHash(nil)
	return slices.Concat(e, e1), hs.err
}

func (hs *handshake) readMessage1(message []byte) error {
	if len(message) != message1Size {
		return fmt.Errorf("it has %d bytes, not %d", len(message), message1Size)
	}
	hs.re = message[:dhSize]
	hs.mixHash(hs.re)
	// Parsing makes the modulus check of FIPS 203, 7.2.
	hs.re1, hs.err = mlkem.NewEncapsulationKey768(hs.decryptAndHash(message[dhSize:]))
	hs.decryptAndHash(nil)
	return hs.err
}

func (hs *handshake) writeMessage2(payload payloadFunc) ([]byte, error) {
	e := hs.e.PublicKey().Bytes()
	hs.mixHash(e)
	hs.mixDH(hs.e, hs.re)
	secret, ciphertext := hs.re1.Encapsulate()
	ekem1 := hs.encryptAndHash(ciphertext)
	hs.mixKey(secret)
	s := hs.encryptAndHash(hs.s.PublicKey().Bytes())
	hs.mixDH(hs.s, hs.re)
	sealed := hs.sealPayload(payload)
	return slices.Concat(e, ekem1, s, sealed), hs.err
}

func (hs *handshake) readMessage2(message []byte) (payload []byte, err error) {
	if len(message) < message2Payload+tagSize {
		return nil, fmt.Errorf("it has only %d bytes", len(message))
	}
	hs.re = message[:dhSize]
	hs.mixHash(hs.re)
	hs.mixDH(hs.e, hs.re)
	hs.mixDecapsulation(hs.decryptAndHash(message[dhSize:message2Static]))
	hs.rs = hs.decryptAndHash(message[message2Static:message2Payload])
	hs.mixDH(hs.e, hs.rs)
	payload = hs.openPayload(message[message2Payload:])
	return payload, hs.err
}

func (hs *handshake) writeMessage3(payload payloadFunc) ([]byte, error) {
	s := hs.encryptAndHash(hs.s.PublicKey().Bytes())
	hs.mixDH(hs.s, hs.re)
	sealed := hs.sealPayload(payload)
	return slices.Concat(s, sealed), hs.err
}

func (hs *handshake) readMessage3(message []byte) (payload []byte, err error) {
	if len(message) < message3Payload+tagSize {
		return nil, fmt.Errorf("it has only %d bytes", len(message))
	}
	hs.rs = hs.decryptAndHash(message[:message3Payload])
	hs.mixDH(hs.e, hs.rs)
	payload = hs.openPayload(message[message3Payload:])
	return payload, hs.err
}

func (hs *handshake) sealPayload(payload payloadFunc) []byte {
	if hs.err != nil {
		return nil
	}
	var plaintext []byte
	plaintext, hs.err = payload(hs.h)
	return hs.encryptAndHash(plaintext)
}

func (hs *handshake) openPayload(sealed []byte) []byte {
	hs.payloadHash = hs.h
	return hs.decryptAndHash(sealed)
}

// mixDH fails on a low-order key, because crypto/ecdh refuses an all-zero result.
func (hs *handshake) mixDH(local *ecdh.PrivateKey, remote []byte) {
	if hs.err != nil {
		return
	}
	var key *ecdh.PublicKey
	if key, hs.err = ecdh.X25519().NewPublicKey(remote); hs.err != nil {
		return
	}
	var secret []byte
	secret, hs.err = local.ECDH(key)
	hs.mixKey(secret)
}

func (hs *handshake) mixDecapsulation(ciphertext []byte) {
	if hs.err != nil {
		return
	}
	var secret []byte
	secret, hs.err = hs.e1.Decapsulate(ciphertext)
	hs.mixKey(secret)
}
