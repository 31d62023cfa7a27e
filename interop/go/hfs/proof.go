package hfs

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"filippo.io/mldsa"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	proofField protowire.Number = 20465
	proofSize                   = mldsa.MLDSA65PublicKeySize + mldsa.MLDSA65SignatureSize

	initiatorRole byte = 0
	responderRole byte = 1
)

// Faults are the ways in which a Prover can spoil its proofs, for the negative controls.
var Faults = []string{"other-hash", "other-role", "other-peer", "short", "twice"}

// Prover makes the ML-DSA proofs of section 11.
type Prover struct {
	// Fault is empty, or one of Faults.
	Fault string
	// OnProof gets the fingerprint of each key that a peer proves.
	OnProof func(fingerprint string)

	public  []byte
	private *mldsa.PrivateKey
}

// statement is what a proof signs.
type statement struct {
	role   byte
	sender peer.ID
	h      []byte
}

// NewProver derives the ML-DSA key of an Ed25519 identity.
func NewProver(identity crypto.PrivKey) (*Prover, error) {
	if identity.Type() != crypto.Ed25519 {
		return nil, errors.New("only an Ed25519 identity has a seed")
	}
	// The seed, and then the public key.
	raw, err := identity.Raw()
	if err != nil {
		return nil, err
	}
	xi, err := deriveXi(raw[:32])
	if err != nil {
		return nil, err
	}
	private, err := mldsa.NewPrivateKey(mldsa.MLDSA65(), xi)
	if err != nil {
		return nil, err
	}
	return &Prover{public: private.PublicKey().Bytes(), private: private}, nil
}

// Fingerprint is that of the prover's own key.
func (p *Prover) Fingerprint() string { return fingerprint(p.public) }

// prove returns ml_dsa_proof as a field of NoiseExtensions, with its tag and length.
func (p *Prover) prove(s statement) ([]byte, error) {
	switch p.Fault {
	case "other-hash":
		s.h = make([]byte, sha256.Size)
	case "other-role":
		s.role ^= 1
	case "other-peer":
		s.sender = s.sender[:len(s.sender)-4] + "else"
	}

	signature, err := p.private.SignDeterministic(s.message(), nil)
	if err != nil {
		return nil, err
	}
	proof := slices.Concat(p.public, signature)

	switch p.Fault {
	case "short":
		return encodeProof(proof[:proofSize-1]), nil
	case "twice":
		return slices.Repeat(encodeProof(proof), 2), nil
	}
	return encodeProof(proof), nil
}

// checkProof looks among encoded fields of NoiseExtensions. It returns the fingerprint of the key
// that they prove, or an empty one if they have no proof.
func checkProof(fields []byte, s statement) (string, error) {
	proofs, err := decodeProofs(fields)
	if err != nil || len(proofs) == 0 {
		return "", err
	}
	if len(proofs) > 1 {
		return "", errors.New("more than one proof")
	}
	if len(proofs[0]) != proofSize {
		return "", fmt.Errorf("the proof has %d bytes, not %d", len(proofs[0]), proofSize)
	}
	public, signature := proofs[0][:mldsa.MLDSA65PublicKeySize], proofs[0][mldsa.MLDSA65PublicKeySize:]
	key, err := mldsa.NewPublicKey(mldsa.MLDSA65(), public)
	if err != nil || mldsa.Verify(key, s.message(), signature, nil) != nil {
		return "", errors.New("wrong signature in the proof")
	}
	return fingerprint(public), nil
}

func (s statement) message() []byte {
	return slices.Concat([]byte("noise-libp2p-ml-dsa-65-proof:"), []byte{s.role}, []byte(s.sender), s.h)
}

func deriveXi(secret []byte) ([]byte, error) {
	return hkdf.Key(sha256.New, secret, nil, "noise-libp2p-ml-dsa-65-key", mldsa.PrivateKeySize)
}

func fingerprint(public []byte) string {
	sum := sha256.Sum256(slices.Concat([]byte("noise-key-fingerprint\x00MLDSA65\x00"), public))
	return hex.EncodeToString(sum[:20])
}

func encodeProof(proof []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, proofField, protowire.BytesType), proof)
}

func decodeProofs(fields []byte) (proofs [][]byte, err error) {
	for len(fields) > 0 {
		number, wireType, size := protowire.ConsumeField(fields)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		// With another wire type it is an unknown field (section 5).
		if number == proofField && wireType == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(fields)
			proof, _ := protowire.ConsumeBytes(fields[tagLength:])
			proofs = append(proofs, proof)
		}
		fields = fields[size:]
	}
	return proofs, nil
}
