//go:build e2e && linux

package nodes_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
	"oyakata/workers/node"
)

func invitationIn(t testing.TB, text string) (in node.Invitation) {
	if err := json.Unmarshal([]byte(text), &in); err != nil {
		t.Fatal(err)
	}
	return in
}

func (m *machine) invitation() string {
	data, _ := os.ReadFile(m.Invitation)
	return string(data)
}

func (m *machine) refused(code int, words string, program ...string) {
	m.T.Helper()
	if o := product.Finish(m.Join(program...)); o.Code != code || !strings.Contains(o.Err, words) {
		m.T.Errorf("got exit %d and %q, want %d and %q", o.Code, o.Err, code, words)
	}
}

// connect uses an invitation as any NATS client could, and returns what the server complains of.
func (h *hub) connect(in node.Invitation) (*nats.Conn, <-chan error) {
	trusted, complaints := x509.NewCertPool(), make(chan error, 16)
	trusted.AppendCertsFromPEM([]byte(in.CA))
	user, password, _ := strings.Cut(in.Credentials, ":")
	conn, err := nats.Connect(fmt.Sprint("tls://127.0.0.1:", h.port), nats.Secure(&tls.Config{RootCAs: trusted}), nats.UserInfo(user, password),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { complaints <- err }))
	if err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(conn.Close)
	return conn, complaints
}

func TestOneMachineOpensNoPort(t *testing.T) {
	h := newHub(t, "")
	h.Expect(h.Shell("true"), api.Done, "")
	h.Fails(2, "cluster: {listen", "node", "invite", "a")
	out, _ := exec.Command("ss", "-ltnpH").Output()
	if n := strings.Count(string(out), fmt.Sprintf("pid=%d,", h.Status().PID)); n != 1 {
		t.Errorf("the hub listens on %d ports:\n%s", n, out)
	}

	taken, err := net.Listen("tcp", fmt.Sprint(":", h.port))
	if err != nil {
		t.Fatal(err)
	}
	h.Write("AGENT.yaml", strings.Replace(listening, "PORT", fmt.Sprint(h.port), 1))
	product.Contains(t, h.Try("reload").Err+h.Try("doctor").Out, "no node can join", "fail  nodes")
	_ = taken.Close()
	h.Run("reload")
	h.machine("a", scripts).start()
}

func TestWrongAndRemovedCredentialsAreRefused(t *testing.T) {
	h := newHub(t, listening)
	a, m := h.machine("a", scripts), marks(t)
	good := a.invitation()
	in := invitationIn(t, good)
	save := func(text string) { _ = os.WriteFile(a.Invitation, []byte(text), 0o600) }
	for _, wrong := range []string{in.Credentials, in.Secret} {
		save(strings.Replace(good, wrong, wrong+"x", 1))
		a.refused(4, "wrong, or the node was removed")
	}
	save(good[:len(good)/2])
	a.refused(2, "not an invitation")
	if _, err := nats.Connect(fmt.Sprint("nats://127.0.0.1:", h.port)); err == nil {
		t.Error("a client with no credentials and no certificate got in")
	}

	// As PowerShell's > saves it.
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(good, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	save(string(wide))
	a.Start()
	a.refused(1, "already running")
	id := h.job("job", fmt.Sprintf("echo $$ > '%s/pid'; sleep 600", m.Dir))
	pid := m.AwaitFile("pid")
	h.Run("node", "remove", "a")
	h.Expect(id, api.NeedsReview, "was removed")
	product.Eventually(t, "the node to leave, and end its work", func() bool {
		code, ended := a.Ended()
		_, gone := os.Stat("/proc/" + pid)
		return ended && code == 4 && gone != nil
	})
	a.refused(4, "the node was removed")
}

func TestCredentialsReachOnlyTheirOwnSubjects(t *testing.T) {
	h := newHub(t, listening)
	h.machine("b", scripts).start()
	in := invitationIn(t, h.machine("a", scripts).invitation())
	conn, complaints := h.connect(in)
	ours := "oyakata." + in.Project
	denied := func(what string) {
		select {
		case err := <-complaints:
			product.Contains(t, err.Error(), "Permissions Violation", what)
		case <-time.After(product.Timeout):
			t.Fatalf("node a may use %s", what)
		}
	}
	for _, subject := range []string{">", ours + ".node.b.>", ours + ".events.>", "$O.>"} {
		_, _ = conn.SubscribeSync(subject)
		denied(subject)
	}
	for _, subject := range []string{ours + ".node.b.endings.x", ours + ".node.a.orders.x", ours + ".events.task.done", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.OBJ_oyakata_" + in.Project + "_b"} {
		_ = conn.Publish(subject, nil)
		denied(subject)
	}
}

const policy = `
security_policy:
  data_classification:
    - {type: personal_info, allowed_workers: [job], paths: ["data/customers/**"]}
    - {type: public, allowed_workers: [job]}
`

func TestLocalOnlyWorkNeverReachesACloudNode(t *testing.T) {
	const canary, claimsLocal = "CANARY-山田-7731", "workers: {job: {kind: shell, locality: local}}\n"
	h := newHub(t, "cluster: {listen: '0.0.0.0:PORT', nodes: {home: {locality: local}}}"+policy)
	h.Write("data/customers/list.csv", canary+"\n")
	h.Write("data/customers/other.csv", "untouched\n")
	h.Write(".gitignore", "data/customers/\n")
	h.Sh("git init -q")
	rented := h.machine("rented", claimsLocal).start()
	listener := invitationIn(t, h.Run("node", "invite", "watcher", "--events"))
	conn, _ := h.connect(listener)
	events, err := conn.SubscribeSync("oyakata." + listener.Project + ".events.>")
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}

	// The test's PATH is in the temporary folder, which a withheld task does not see.
	const script = `PATH=$PATH:/usr/bin:/bin; cat data/customers/list.csv; oyakata post "$(cat data/customers/list.csv)"; cp data/customers/list.csv "$OYAKATA_OUTPUT_DIR/copy.csv"
		echo added > data/customers/new.csv; ! echo leak > leak.txt`
	h.Fails(4, "cluster.nodes.rented.locality", "delegate", "-w", "job", script)
	home := h.machine("home", claimsLocal).start()
	h.Fails(4, "local-only", "delegate", "-w", "job@rented", script)
	home.Kill()
	home.Await("offline")
	id := h.job("job", script)
	product.Contains(t, h.Task(id).Held, "waiting for node home")
	h.Expect(h.job("job", "find . -name '*.csv' | wc -l"), api.Done, "0")
	home.Start()
	if got := h.Expect(id, api.Done, canary); got.Node != "home" || !got.Withheld {
		t.Errorf("got %+v", got)
	}
	h.Fails(4, "local-only", "retry", id, "-w", "job@rented")
	h.Expect(h.job("job@home", "find . -name '*.csv' | wc -l"), api.Done, "0")
	h.Expect(h.job("job@rented", "oyakata board; oyakata tasks --json; mkdir -p data/cust''omers; echo planted > data/cust''omers/list.csv; oyakata post last"), api.Done, "withheld")
	if got := h.Sh("cat data/customers/*; ls"); got != canary+"\nadded\nuntouched\nAGENT.yaml\ndata" {
		t.Errorf("the project holds %q", got)
	}
	if where := holding(rented.State, canary); where != "" || holding(home.State, canary) == "" {
		t.Errorf("the data is not on the local node alone: %s", where)
	}
	heard := ""
	for !strings.Contains(heard, `"last"`) {
		event, err := events.NextMsg(product.Timeout)
		if err != nil {
			t.Fatal(err, heard)
		}
		heard += fmt.Sprintf("%s %s\n", event.Subject, event.Data)
	}
	product.Contains(t, heard, ".events.task.done", ".events.board.posted", api.WithheldText)
	if strings.Contains(heard, "CANARY") {
		t.Errorf("an event let it out:\n%s", heard)
	}
	h.Run("release", id)
	if h.Read("copy.csv") != canary+"\n" {
		t.Errorf("the release brought %q", h.Read("copy.csv"))
	}
}

func TestAReleaseDoesNotCoverALateEnding(t *testing.T) {
	h := newHub(t, "cluster: {listen: '0.0.0.0:PORT', lease: 6s, nodes: {home: {locality: local}}}"+policy+"  isolation: off")
	home, m := h.machine("home", "workers: {job: {kind: shell, locality: local}}").start(), marks(t)
	id := h.job("job", mark(m, "began")+m.Gate("go")+"echo CAN''ARY", "--class", "personal_info")
	m.AwaitFile("began")
	home.Kill()
	h.Expect(id, api.NeedsReview, "silent")
	h.Run("release", id)
	m.Write("go", "")
	home.Start()
	product.Eventually(t, "the late ending", func() bool { return strings.Contains(h.Task(id).Error, "has since ended") })
	master := h.MCP(api.Master)
	if seen := master.Call("get_tasks", product.Args{"ids": []int{1}}).Text + master.Call("read_board", nil).Text; strings.Contains(seen, "CANARY") {
		t.Errorf("the master read %s", seen)
	}
	product.Contains(t, h.Run("log", id), "CANARY")
}

// build compiles a program of this module or of one that it requires.
func build(t *testing.T, name string, args ...string) string {
	program := filepath.Join(t.TempDir(), name)
	run(t, append([]string{"go", "build", "-C", testkit.Root(), "-o", program}, args...)...)
	return program
}

func TestAnIncompatibleNodeIsRefused(t *testing.T) {
	h, files := newHub(t, listening), marks(t)
	source := filepath.Join(testkit.Root(), "workers", "node", "protocol.go")
	text, _ := os.ReadFile(source)
	files.Write("protocol.go", strings.Replace(string(text), "const protocol = ", "const protocol = 99 // in place of ", 1))
	files.Write("overlay.json", fmt.Sprintf(`{"Replace": {%q: %q}}`, source, filepath.Join(files.Dir, "protocol.go")))
	later := build(t, "oyakata", "-overlay", filepath.Join(files.Dir, "overlay.json"), "./cmd/oyakata")
	a := h.machine("a", scripts)
	a.refused(4, "install the same version on both (upgrade the hub)", later)
	product.Contains(t, h.Run("node", "list"), "refused", "speaks protocol 99")
	a.Start()
}
