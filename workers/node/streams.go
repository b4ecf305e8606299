package node

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// The sizes of a node's streams, on an account that requires each to have a max_bytes. The account sets
// that much of its storage aside, so other accounts are given no size.
const (
	minStreamSize = 4 << 20 // holds several of the longest messages; orders and endings get just this
	maxBucketSize = 4 * maxBundleSize
	// A bucket takes at most one part in bucketShare of the account's storage, to leave room for other nodes.
	bucketShare = 4
)

// The codes of JetStream's errors that the client library does not name.
const (
	codeAccountFull      jetstream.ErrorCode = 10002
	codeNoServerFits     jetstream.ErrorCode = 10005
	codeNoResources      jetstream.ErrorCode = 10023
	codeTooManyConsumers jetstream.ErrorCode = 10026
	codeTooManyStreams   jetstream.ErrorCode = 10027
	codeNoStorage        jetstream.ErrorCode = 10047
	codeMaxBytesRequired jetstream.ErrorCode = 10113
	codeStreamTooLarge   jetstream.ErrorCode = 10122
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// isTooLarge reports whether a stream was refused for its size.
func isTooLarge(err error) bool {
	return hasCode(err, codeAccountFull, codeNoServerFits, codeNoResources, codeNoStorage, codeStreamTooLarge)
}

// bucketStream names the stream that holds a node's bucket.
func (c channel) bucketStream() string { return "OBJ_" + c.bucket() }

// createStreams makes a node's streams and its bucket, if they are missing.
func (l *link) createStreams(ctx context.Context, c channel) error {
	for _, topic := range []string{orders, endings} {
		config := jetstream.StreamConfig{
			Name: c.stream(topic), Subjects: []string{c.subject(topic + ".*")}, Retention: jetstream.WorkQueuePolicy, MaxAge: retention,
			Discard: jetstream.DiscardNew, // a full stream makes the sender try again, and drops nothing
		}
		err := l.createWithinLimits(ctx, config.Name, minStreamSize, func(maxBytes int64) error {
			config.MaxBytes = maxBytes
			_, err := l.js.CreateOrUpdateStream(ctx, config)
			return err
		})
		if err == nil {
			_, err = l.js.CreateOrUpdateConsumer(ctx, config.Name, jetstream.ConsumerConfig{Durable: consumer, AckWait: requestTimeout})
		}
		if err != nil {
			return streamError(config.Name, err)
		}
	}
	err := l.createWithinLimits(ctx, c.bucketStream(), maxBucketSize, func(maxBytes int64) error {
		_, err := l.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: c.bucket(), TTL: retention, MaxBytes: maxBytes})
		return err
	})
	if err != nil {
		return streamError(c.bucketStream(), err)
	}
	return nil
}

// createWithinLimits calls create with no size, which is 0. If the account requires one, it looks for a
// size up to wanted that the account accepts. There, a stream that exists is left as it is, since the
// operator may have enlarged it.
func (l *link) createWithinLimits(ctx context.Context, name string, wanted int64, create func(maxBytes int64) error) error {
	if err := create(0); !hasCode(err, codeMaxBytesRequired) {
		return err
	}
	if _, err := l.js.Stream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	account, err := l.js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	limits := account.Limits
	if tier, ok := account.Tiers["R1"]; ok { // the limits for streams with one replica
		limits = tier.Limits
	}
	size := wanted
	if limits.MaxStore > 0 {
		size = min(size, limits.MaxStore/bucketShare)
	}
	if limits.StoreMaxStreamBytes > 0 {
		size = min(size, limits.StoreMaxStreamBytes)
	}
	// Other streams, or the server's own disk, may leave less room than the limits say.
	for ; size > minStreamSize; size /= 2 {
		if err := create(size); !isTooLarge(err) {
			return err
		}
	}
	return create(minStreamSize)
}

// streamError says what to do about a stream that could not be made.
func streamError(name string, err error) error {
	if isTooLarge(err) || hasCode(err, codeTooManyStreams, codeTooManyConsumers) {
		return phrase.Errorf("cannot make the stream %s (%w): raise the NATS account's JetStream limits, since each node needs 3 streams of at least %s on disk, and consumers for them",
			name, err, text.Size(minStreamSize))
	}
	return phrase.Errorf("cannot make the stream %s (is JetStream enabled for this account?): %w", name, err)
}

// deleteStreams undoes createStreams. Whatever it fails to delete expires after retention.
func (l *link) deleteStreams(ctx context.Context, c channel) {
	_ = l.js.DeleteStream(ctx, c.stream(orders))
	_ = l.js.DeleteStream(ctx, c.stream(endings))
	_ = l.js.DeleteObjectStore(ctx, c.bucket())
}
