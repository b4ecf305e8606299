package opencode

import (
	"context"
	"reflect"
	"slices"
	"strings"
)

// OpenCode passes what it is told over ACP to its own server, on connections that it keeps open. The server closes one
// that has been idle for six seconds, and a request that is sent on it at that moment is lost. OpenCode does not send
// it again. A lost reply to a request for permission would leave the worker waiting for good.

// serviceFailure is how OpenCode refuses a request over ACP when its server has failed, or has not answered.
const serviceFailure = "OpenCode service failure"

// replyDirectly is acp.Dialect.Asked. It gives the decision to the server itself, which then ignores the one that
// comes over ACP. The input must match as well as the id, since some models give many calls the same id.
func (f *follower) replyDirectly(ctx context.Context, callID string, input any) (decided func(allowed bool)) {
	pending, _ := f.server.pendingPermissions(ctx, f.job.WorkDir) // without them, only ACP carries the decision
	found := slices.IndexFunc(pending, func(p pendingPermission) bool {
		return p.SessionID == f.session && p.Tool.CallID == callID && reflect.DeepEqual(p.Metadata, input)
	})
	return func(allowed bool) {
		if found >= 0 {
			_ = f.server.replyToPermission(ctx, f.job.WorkDir, pending[found].ID, allowed) // ACP carries it too
		}
	}
}

// wasLost is acp.Dialect.Lost. A prompt that has begun a turn did arrive, and must not be sent again.
func (f *follower) wasLost(ctx context.Context, refusal string) bool {
	if !strings.Contains(refusal, serviceFailure) {
		return false
	}
	return f.session == "" || !await(ctx, f.busy, idleTimeout)
}
