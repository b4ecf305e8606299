//go:build e2e && linux

package nodes_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"golang.org/x/text/encoding/unicode"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// natsUsers is the hub's user and a node's, on a server that is not the hub's.
type natsUsers struct {
	hub, node string // the credentials files
	hubSecret string
	config    func(permissions json.RawMessage) string
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func withPasswords() natsUsers {
	return natsUsers{"hub:one\n", "a:two\n", "hub:one", func(permissions json.RawMessage) string {
		return fmt.Sprintf("authorization {users: [{user: hub, password: one}, {user: a, password: two, permissions: %s}]}", permissions)
	}}
}

func withNkeys() natsUsers {
	hub, node := sure(nkeys.CreateUser()), sure(nkeys.CreateUser())
	seed := string(sure(hub.Seed()))
	return natsUsers{seed + "\n", string(sure(node.Seed())) + "\n", seed, func(permissions json.RawMessage) string {
		return fmt.Sprintf("authorization {users: [{nkey: %s}, {nkey: %s, permissions: %s}]}", sure(hub.PublicKey()), sure(node.PublicKey()), permissions)
	}}
}

// withCreds gives the node its permissions through a scoped signing key, since its file must exist before they are known.
func withCreds() natsUsers {
	operator, system, account, scoped := sure(nkeys.CreateOperator()), sure(nkeys.CreateAccount()), sure(nkeys.CreateAccount()), sure(nkeys.CreateAccount())
	accountID, systemID := sure(account.PublicKey()), sure(system.PublicKey())
	user := func(issuer nkeys.KeyPair) (file, seed string) {
		key := sure(nkeys.CreateUser())
		claims := jwt.NewUserClaims(sure(key.PublicKey()))
		claims.IssuerAccount = accountID
		claims.SetScoped(issuer == scoped)
		return string(sure(jwt.FormatUserConfig(sure(claims.Encode(issuer)), sure(key.Seed())))), string(sure(key.Seed()))
	}
	hub, seed := user(account)
	node, _ := user(scoped)
	return natsUsers{hub, node, seed, func(permissions json.RawMessage) string {
		var listed struct{ Publish, Subscribe jwt.Permission }
		_ = json.Unmarshal(permissions, &listed)
		scope := jwt.NewUserScope()
		scope.Key, scope.Template.Pub, scope.Template.Sub = sure(scoped.PublicKey()), listed.Publish, listed.Subscribe
		claims := jwt.NewAccountClaims(accountID)
		// The account is like a hosted one: it has limits for each number of replicas, and requires max_bytes.
		claims.Limits.JetStreamTieredLimits = jwt.JetStreamTieredLimits{"R1": {DiskStorage: 256 << 20, Streams: 10, Consumer: -1, MaxBytesRequired: true}}
		claims.SigningKeys.AddScopedSigner(scope)
		return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %q, %s: %q}",
			sure(jwt.NewOperatorClaims(sure(operator.PublicKey())).Encode(operator)),
			systemID, sure(jwt.NewAccountClaims(systemID).Encode(operator)), accountID, sure(claims.Encode(operator)))
	}}
}

func TestASeparateNATSServer(t *testing.T) {
	t.Parallel()
	program := build(t, "nats-server", "github.com/nats-io/nats-server/v2")
	for name, users := range map[string]natsUsers{"passwords": withPasswords(), "nkeys": withNkeys(), "creds": withCreds()} {
		t.Run(name, func(t *testing.T) { throughASeparateServer(t, program, users) })
	}
}

func throughASeparateServer(t *testing.T, program string, users natsUsers) {
	h, files := newHub(t, "cluster: {url: 'nats://127.0.0.1:PORT', credentials: hub.creds}\n"), marks(t)
	files.Write("a.creds", strings.ReplaceAll(users.node, "\n", "\r\n"))
	h.Write("hub.creds", sure(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(users.hub)))
	serve := func() (kill func()) {
		server := exec.Command(program, "-c", filepath.Join(files.Dir, "nats.conf"))
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		kill = func() {
			_ = server.Process.Kill()
			_ = server.Wait()
		}
		t.Cleanup(kill)
		return kill
	}
	h.Fails(2, "--credentials", "node", "invite", "a")
	h.Write("in.txt", "PLAIN-WORDS\n")
	a := h.machine("a", scripts, "--credentials", filepath.Join(files.Dir, "a.creds"))
	// The node's user gets just what the invitation lists.
	var listed struct{ Permissions json.RawMessage }
	_ = json.Unmarshal([]byte(a.invitation()), &listed)
	files.Write("nats.conf", fmt.Sprintf("port: %d\njetstream {store_dir: %q}\n%s\n", h.port, files.Dir, users.config(listed.Permissions)))
	kill := serve()
	a.Start()
	m := marks(t)
	id := h.job("job", mark(m, "began")+m.Gate("go")+"oyakata post through; tee out.txt < in.txt")
	m.AwaitFile("began")
	kill()
	product.Eventually(t, "the hub to say so", func() bool { return strings.Contains(h.Status().ClusterProblem, "not connected") })
	serve()
	m.Write("go", "")
	h.Expect(id, api.Done, "PLAIN-WORDS")
	if where := holding(a.State, users.hubSecret); where != "" {
		t.Errorf("the hub's credentials are in %s", where)
	}
	if where := holding(files.Dir, "PLAIN-WORDS") + holding(files.Dir, "out.txt"); h.Read("out.txt") != "PLAIN-WORDS\n" || m.Read("began") != "a\n" || where != "" {
		t.Errorf("out.txt is %q, it ran on %q, and the server could read %q", h.Read("out.txt"), m.Read("began"), where)
	}
}
