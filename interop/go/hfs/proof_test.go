package hfs

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"regexp"
	"testing"

	"filippo.io/mldsa"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

func TestVectors(t *testing.T) {
	vectors := readVectors()
	prover, id := proverOf(vectors["secret"])
	computed := map[string][]byte{
		"secret":                    vectors["secret"],
		"h":                         vectors["h"],
		"peer id":                   []byte(id),
		"xi":                        must(deriveXi(vectors["secret"])),
		"SHA-256 of the public key": digest(prover.public),
		"fingerprint":               must(hex.DecodeString(prover.Fingerprint())),
	}
	for name, role := range map[string]byte{"initiator": initiatorRole, "responder": responderRole} {
		s := statement{role, id, vectors["h"]}
		proof := must(decodeProofs(must(prover.prove(s))))[0]
		computed["SHA-256 of the "+name+"'s message"] = digest(s.message())
		computed["SHA-256 of the "+name+"'s signature"] = digest(proof[mldsa.MLDSA65PublicKeySize:])
	}

	if len(vectors) != len(computed) {
		t.Errorf("the specification has %d values, not %d", len(vectors), len(computed))
	}
	for name, value := range computed {
		if !bytes.Equal(value, vectors[name]) {
			t.Errorf("%s is %x, and the specification has %x", name, value, vectors[name])
		}
	}
}

// The matrix sends this peer only good proofs, which a check that did nothing would pass.
func TestCheckProof(t *testing.T) {
	vectors := readVectors()
	prover, id := proverOf(vectors["secret"])
	s := statement{initiatorRole, id, vectors["h"]}

	if proved, err := checkProof(must(prover.prove(s)), s); err != nil || proved != prover.Fingerprint() {
		t.Errorf("a good proof gave %q, %v", proved, err)
	}
	for _, prover.Fault = range Faults {
		if _, err := checkProof(must(prover.prove(s)), s); err == nil {
			t.Errorf("the fault %s passed", prover.Fault)
		}
	}
}

// readVectors takes the table from the page itself, so that a mistake in print fails too.
func readVectors() map[string][]byte {
	_, section, _ := bytes.Cut(must(os.ReadFile("../../../NOISE_HFS_SPEC.md")), []byte("\n## 11. "))
	section, _, _ = bytes.Cut(section, []byte("\n## "))
	vectors := map[string][]byte{}
	for _, row := range regexp.MustCompile("(?m)^\\| (.+) \\| `([0-9a-f]+)` \\|").FindAllStringSubmatch(string(section), -1) {
		vectors[row[1]] = must(hex.DecodeString(row[2]))
	}
	return vectors
}

func proverOf(seed []byte) (*Prover, peer.ID) {
	identity := must(crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed)))
	return must(NewProver(identity)), must(peer.IDFromPrivateKey(identity))
}

func digest(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
