package node

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// The last word of a node's subjects.
const (
	greetings = "hello"
	logs      = "log"
	calls     = "call"
	hangUps   = "hangup"
	orders    = "orders"  // followed by the run
	endings   = "endings" // likewise
)

// channel names all that belongs to one node of one project, and seals what goes through it.
type channel struct {
	project, node string
	key           [32]byte
}

func newChannel(project, node, secret string) channel {
	return channel{project, node, sha256.Sum256([]byte("oyakata seal " + secret))}
}

// password is what the NATS server checks. The key cannot be had from it.
func password(secret string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("oyakata password "+secret)))
}

func eventSubject(project, event string) string { return "oyakata." + project + ".events." + event }

func (c channel) subject(word string) string {
	return "oyakata." + c.project + ".node." + c.node + "." + word
}

// stream names the stream of orders or of endings.
func (c channel) stream(word string) string { return c.bucket() + "_" + word }

func (c channel) bucket() string { return "oyakata_" + c.project + "_" + c.node }

func (c channel) inbox() string { return c.subject("inbox") }

func (c channel) block() cipher.Block {
	block, _ := aes.NewCipher(c.key[:]) // the key's length is right
	return block
}

// seal encrypts a message for one purpose.
func (c channel) seal(purpose string, v any) []byte {
	data, _ := json.Marshal(v) // our own types
	gcm, _ := cipher.NewGCMWithRandomNonce(c.block())
	return gcm.Seal(nil, nil, data, []byte(purpose))
}

var errForeign = errors.New("the message was not sealed with this node's secret")

func (c channel) open(purpose string, sealed []byte, v any) error {
	gcm, _ := cipher.NewGCMWithRandomNonce(c.block())
	data, err := gcm.Open(nil, nil, sealed, []byte(purpose))
	if err != nil {
		return errForeign
	}
	return json.Unmarshal(data, v)
}
