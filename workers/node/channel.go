package node

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// The topics, with which a node's subjects end.
const (
	greetings = "hello"
	logs      = "log"
	calls     = "call"
	hangUps   = "hangup"
	orders    = "orders"  // followed by the run
	endings   = "endings" // likewise
)

// channel names the subjects, streams and bucket of one node of one project, and encrypts what goes
// through them.
type channel struct {
	project, node string
	key           [32]byte
}

// newChannel derives the key from the secret. The words that it hashes are part of the protocol.
func newChannel(project, node, secret string) channel {
	return channel{project, node, sha256.Sum256([]byte("oyakata seal " + secret))}
}

// password is what the NATS server checks. The channel's key cannot be derived from it.
func password(secret string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("oyakata password "+secret)))
}

func eventSubject(project, event string) string { return "oyakata." + project + ".events." + event }

func (c channel) subject(topic string) string {
	return "oyakata." + c.project + ".node." + c.node + "." + topic
}

// stream names the stream of orders or of endings.
func (c channel) stream(topic string) string { return c.bucket() + "_" + topic }

func (c channel) bucket() string { return "oyakata_" + c.project + "_" + c.node }

func (c channel) inbox() string { return c.subject("inbox") }

func (c channel) block() cipher.Block {
	block, _ := aes.NewCipher(c.key[:]) // the key's length is right
	return block
}

// encrypt encodes and encrypts a message, which only decrypt with the same purpose can read.
func (c channel) encrypt(purpose string, v any) []byte {
	data, _ := json.Marshal(v) // our own types
	gcm, _ := cipher.NewGCMWithRandomNonce(c.block())
	return gcm.Seal(nil, nil, data, []byte(purpose))
}

// decrypt decodes a message into v. It fails if the message was forged, or made for another purpose.
func (c channel) decrypt(purpose string, message []byte, v any) error {
	gcm, _ := cipher.NewGCMWithRandomNonce(c.block())
	data, err := gcm.Open(nil, nil, message, []byte(purpose))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
