package hub

import (
	"crypto/rand"
	"errors"
	"hash/fnv"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
)

// A project's port lies below the range that outgoing connections draw from, so that none takes it
// while the hub restarts.
const (
	firstPort = 20000
	ports     = 12000
	portTries = 50
)

// listen binds the hub's address, and records it for clients.
func (h *hub) listen() (net.Listener, error) {
	last := h.opts.State.ReadHubInfo()
	listener, err := bind(h.opts.Listen, last.Addr, string(h.opts.State))
	if err != nil {
		return nil, err
	}
	info := statedir.HubInfo{PID: os.Getpid(), Addr: listener.Addr().String(), Project: h.opts.Root}
	h.url = "http://" + info.Addr
	if last.Addr != "" && last.Addr != info.Addr {
		h.log.Warn().Str("was", last.Addr).Msg("the hub has a new address, which agents that are already running do not know")
	}
	// On a full disk the old record will do, if it is right about the address.
	if err := h.opts.State.WriteHubInfo(info); err != nil && last.Addr != info.Addr {
		return nil, errors.Join(phrase.Errorf("cannot write to the state folder: %w", err), listener.Close())
	}
	return listener, nil
}

// bind listens on the address asked for, or else on the remembered one, or else on a free port near
// one that seed chooses.
func bind(asked, remembered, seed string) (listener net.Listener, err error) {
	if asked != "" {
		return bindLoopback(asked)
	}
	if listener, err := bindLoopback(remembered); err == nil {
		return listener, nil
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(seed))
	for i := range uint32(portTries) {
		if listener, err = bindLoopback("127.0.0.1:" + strconv.Itoa(firstPort+int((hash.Sum32()+i)%ports))); err == nil {
			break
		}
	}
	return listener, err
}

func bindLoopback(addr string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(addr)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return nil, api.Errorf(api.Invalid, "cannot listen on %q: the hub listens only on loopback, as in 127.0.0.1:7777; use an SSH tunnel from another machine", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, phrase.Errorf("%w: choose another port with `oyakata serve --listen`", err)
	}
	return listener, nil
}

// prepareState links this program where agents find it, and returns the operator's credential.
func prepareState(state statedir.Dir) (string, error) {
	if err := linkSelf(filepath.Join(state.Bin(), "oyakata")); err != nil {
		return "", phrase.Errorf("cannot write to the state folder: %w", err)
	}
	data, err := os.ReadFile(state.Credential())
	if credential := strings.TrimSpace(string(data)); credential != "" {
		return credential, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	credential := "oyakata-operator-" + rand.Text()
	return credential, atomicfile.Write(state.Credential(), []byte(credential+"\n"), atomicfile.Synced)
}

func linkSelf(link string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if target, _ := os.Readlink(link); target == self {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	_ = os.Remove(link + ".new")
	if err := os.Symlink(self, link+".new"); err != nil {
		return err
	}
	return os.Rename(link+".new", link)
}
