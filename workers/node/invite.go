package node

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"oyakata/internal/api"
)

// Invitation is the file that a node joins with.
type Invitation struct {
	Project string   `json:"project"`
	Name    string   `json:"name"`
	URLs    []string `json:"urls"`
	Secret  string   `json:"secret,omitempty"` // encrypts its messages
	// Credentials are what it gives the NATS server, and CA is the hub's own certificate.
	Credentials string `json:"credentials,omitempty"`
	CA          string `json:"ca,omitempty"`
	// Subjects are where a listener subscribes, or what a node must be allowed on an existing cluster.
	Subjects *server.Permissions `json:"permissions"`
}

// Invite adds a node, or a listener, and returns its Invitation as JSON.
func (h *Hub) Invite(r api.Invite) (string, error) {
	h.configMu.Lock()
	defer h.configMu.Unlock()
	name := strings.ToLower(r.Name)
	_, taken := h.member(name)
	switch {
	case !h.config.takesNodes():
		return "", api.Errorf(api.Invalid, "this project takes no nodes: add `cluster: {listen: \"0.0.0.0:4222\"}` to AGENT.yaml, and run `oyakata reload`")
	case h.problem != nil:
		return "", api.Errorf(api.Conflict, "no node could join: %v", h.problem)
	case !validName(name) || len(name) > 32 || name == api.HubNode:
		return "", api.Errorf(api.Invalid, "a node's name is up to 32 of a-z, 0-9 and -, and is not %s", api.HubNode)
	case taken:
		return "", api.Errorf(api.Conflict, "there is already a node %s: choose another name, or first run `oyakata node remove %[1]s`", name)
	case len(h.roster.Members) >= maxNodes:
		return "", api.Errorf(api.Conflict, "a project has at most %d nodes: remove one", maxNodes)
	case r.URL != "" && !validURLs(r.URL):
		return "", api.Errorf(api.Invalid, "--url must be an address such as tls://hub.example.com:4222")
	case h.config.Listen != "" && r.Credentials != "":
		return "", api.Errorf(api.Invalid, "--credentials is for cluster.url; with cluster.listen the hub makes them itself")
	case h.config.Credentials != "" && r.Credentials == "":
		return "", api.Errorf(api.Invalid, "the node needs credentials for %s: give its own with --credentials FILE", h.config.URL)
	}
	m := &member{Secret: rand.Text() + rand.Text(), Listener: r.Events, heardAt: time.Now()}
	m.channel = newChannel(h.roster.Project, name, m.Secret)
	in := Invitation{Project: h.roster.Project, Name: name, URLs: []string{h.config.URL}, Credentials: r.Credentials, Subjects: permissions(m.channel, m.Listener)}
	_, err := authenticate(r.Credentials)
	if h.config.Listen != "" {
		in.URLs = listenURLs(h.config.Listen)
		in.Credentials = name + ":" + password(m.Secret)
		_, in.CA, err = certificate(h.dir)
	}
	if err != nil {
		return "", api.Errorf(api.Invalid, "%v", err)
	}
	if !m.Listener {
		in.Secret = m.Secret
	}
	if r.URL != "" {
		in.URLs = []string{r.URL}
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(in); err != nil {
		return "", err
	}
	m.Invitation = fingerprintOf(file.Bytes())
	h.mu.Lock()
	h.roster.Members[name] = m
	h.invitedAt = time.Now()
	h.mu.Unlock()
	err = h.saveRoster()
	h.announceNodes()
	return file.String(), err
}

// validURLs reports whether NATS could dial each of a list of addresses.
func validURLs(urls string) bool {
	return !slices.ContainsFunc(strings.Split(urls, ","), func(address string) bool {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "tls://" + address
		}
		u, err := url.Parse(address)
		return err != nil || u.Hostname() == "" || !slices.Contains([]string{"tls", "nats", "ws", "wss"}, u.Scheme)
	})
}

// validName reports whether a name is safe in a subject and in a file's name.
func validName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// ReadInvitation reads what `node invite` printed.
func ReadInvitation(file string) (in Invitation, err error) {
	if json.Unmarshal([]byte(file), &in) != nil || !validName(in.Project) || !validName(in.Name) || len(in.URLs) == 0 {
		return in, api.Errorf(api.Invalid, "this is not an invitation: on the hub, run `oyakata node invite NAME > FILE`, and copy that whole file here")
	}
	if in.Secret == "" {
		return in, api.Errorf(api.Invalid, "this invitation is only for subscribing to events: invite a node without --events")
	}
	return in, nil
}
