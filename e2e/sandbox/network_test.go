//go:build e2e && linux

package sandbox_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// serve starts a server that answers with the host that it was asked for, and so also stands in for a proxy.
func serve(t *testing.T) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served ", r.Host, " ", r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestSandboxReachesOnlyItsHostsAndNamesTheOthers(t *testing.T) {
	listed, other, upstream := serve(t), serve(t), serve(t)
	p, _ := newProject(t, fmt.Sprintf("workers: {shell: {network: [%q, '*.packages.invalid']}}\nchecks: {fetch: . ./check}\nrecovery: {permission_timeout: 0}", listed))
	p = p.With("http_proxy=http://user:CANARY@" + upstream)
	task := succeeds(p, "edit", fetch("http://"+listed)+"; "+fetch("http://a.packages.invalid")+"; fails "+fetch("http://"+other)+"; fails "+fetch("http://"+upstream)+
		"; fails "+fetch("http://refused.invalid")+"; env; cat /proc/*/cmdline")
	line := fmt.Sprintf(`workers: {shell: {network: [%q, "*.packages.invalid", refused.invalid]}}`, listed)
	product.Contains(t, task.Result, "served "+listed, "served a.packages.invalid Basic ", "refused connections to refused.invalid", line)
	if strings.Contains(p.Run("log", fmt.Sprint(task.ID)), "[redacted]@") {
		t.Error("the password of the operator's proxy was inside")
	}

	p.Write("check", fetch("http://refused.invalid"))
	product.Contains(t, p.Expect(p.Shell(". ./check", "--access", "edit"), api.NeedsReview, "").Error, line)
	product.Contains(t, p.Expect(p.Shell("true", "--access", "edit", "--check", "fetch"), api.NeedsReview, "").Error, line)
	p.Write("AGENT.yaml", line)
	p.Run("reload")
	product.Contains(t, succeeds(p, "read", ". ./check").Result, "served refused.invalid")
}

func TestSandboxKeepsItsNetworkWhenTheHubDies(t *testing.T) {
	p, _ := newProject(t, "workers: {shell: {network: packages.invalid}}")
	p = p.With("http_proxy=http://" + serve(t))
	id := p.Shell(strict+"echo > began\n"+p.Gate("go")+fetch("http://packages.invalid")+"; echo > fetched", "--access", "edit")
	p.AwaitFile("began")
	p.KillHub()
	p.Write("go", "")
	p.AwaitFile("fetched")
	p.Expect(id, api.Done, "served packages.invalid")
}

func TestSandboxHasALoopbackOfItsOwn(t *testing.T) {
	p, _ := newProject(t, "")
	const listen = `perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 1) or die; system("touch $ARGV[0]; until [ -e $ARGV[1] ]; do sleep 0.02; done")' `
	first, second := p.Shell(listen+"one two", "--access", "edit"), p.Shell(listen+"two one", "--access", "edit")
	p.Expect(first, api.Done, "")
	p.Expect(second, api.Done, "")
}

func TestSandboxWithAnOpenNetworkStillHasNoAbstractSockets(t *testing.T) {
	p, home := newProject(t, "workers: {shell: {network: true}}")
	listener, err := net.Listen("unix", "@"+home)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	succeeds(p, "full", dial("@"+home))
	script := fetch("http://" + serve(t))
	if scopesSockets() {
		script += "; fails " + dial("@"+home)
	}
	succeeds(p, "edit", script)
}

// scopesSockets reports whether the kernel has the Landlock of Linux 6.12.
func scopesSockets() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= 6
}

func TestSandboxOfALocalOnlyTaskIgnoresWhatIsGranted(t *testing.T) {
	model, listed := serve(t), serve(t)
	p, _ := newProject(t, fmt.Sprintf(`sandbox: {write: [~/results]}
workers: {vault: {command: [sh, -c, '. "$OYAKATA_PROMPT_FILE"'], access: edit, locality: local, base_url: %q, network: [%q, packages.invalid]}}
security_policy: {data_classification: [{type: sealed, allowed_workers: [vault], paths: ["linked/**"]}]}`, model, listed))
	p.Sh("mkdir ~/results ~/sealed; ln -s ~/sealed linked")
	script := strict + fetch("$OYAKATA_BASE_URL") + "; fails " + fetch("http://"+listed) + "; fails " + fetch("http://packages.invalid") +
		`; fails touch new; fails touch ~/results/new; touch linked/new "$OYAKATA_OUTPUT_DIR/new"`
	p.Expect(p.With("http_proxy=http://"+listed).Run("delegate", "-w", "vault", "--class", "sealed", script), api.Done, "a local-only task reaches only the hub and its model")
	p.Sh("ls ~/sealed/new")
}

func TestSandboxWithAnOpenNetworkKeepsTheProxysPasswordOutside(t *testing.T) {
	p, _ := newProject(t, "workers: {shell: {network: true}}")
	p = p.With("http_proxy=http://user:secret@" + serve(t))
	task := succeeds(p, "edit", fetch("http://any.invalid")+`; fails grep -qs 'user:s[e]cret' /proc/*/environ /proc/*/cmdline
		export http_proxy="http://${http_proxy#*@}"; fails `+fetch("http://any.invalid"))
	product.Contains(t, task.Result, "served any.invalid Basic ", "use its whole address")
}
