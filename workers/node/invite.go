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
	Secret  string   `json:"secret,omitempty"` // seals its messages
	// Credentials get it into NATS, and CA is the hub's own certificate.
	Credentials string `json:"credentials,omitempty"`
	CA          string `json:"ca,omitempty"`
	// Subjects are where a listener subscribes, or what a node must be allowed on another's cluster.
	Subjects *server.Permissions `json:"permissions"`
}

// Invite adds a node, or a listener, and returns its Invitation as JSON.
func (h *Hub) Invite(r api.Invite) (string, error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	name := strings.ToLower(r.Name)
	_, taken := h.member(name)
	switch {
	case h.config.Listen == "" && h.config.URL == "":
		return "", api.Errorf(api.Invalid, "this project takes no nodes: add `cluster: {listen: \"0.0.0.0:4222\"}` to AGENT.yaml, and run `oyakata reload`")
	case h.problem != nil:
		return "", api.Errorf(api.Conflict, "no node could join: %v", h.problem)
	case name == "" || len(name) > 32 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || name == api.HubNode:
		return "", api.Errorf(api.Invalid, "a node's name is up to 32 of a-z, 0-9 and -, and is not %s", api.HubNode)
	case taken:
		return "", api.Errorf(api.Conflict, "there is already a node %s: choose another name, or first run `oyakata node remove %[1]s`", name)
	case len(h.roster.Members) >= mostNodes:
		return "", api.Errorf(api.Conflict, "a project has at most %d nodes: remove one", mostNodes)
	case r.URL != "" && !usable(r.URL):
		return "", api.Errorf(api.Invalid, "--url must be an address such as tls://hub.example.com:4222")
	case h.config.Listen != "" && r.Credentials != "":
		return "", api.Errorf(api.Invalid, "--credentials is for cluster.url; with cluster.listen the hub makes them itself")
	case h.config.Credentials != "" && r.Credentials == "":
		return "", api.Errorf(api.Invalid, "the node needs credentials for %s: give its own with --credentials FILE", h.config.URL)
	}
	m := &member{Secret: rand.Text() + rand.Text(), Listener: r.Events, heard: time.Now()}
	m.channel = newChannel(h.roster.Project, name, m.Secret)
	in := Invitation{Project: h.roster.Project, Name: name, URLs: []string{h.config.URL}, Credentials: r.Credentials, Subjects: permissions(m.channel, m.Listener)}
	_, err := authenticate(r.Credentials)
	if h.config.Listen != "" {
		in.URLs, in.Credentials = urlsOf(h.config.Listen), name+":"+password(m.Secret)
		_, in.CA, err = identity(h.dir)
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
	h.roster.Members[name], h.invited = m, time.Now()
	h.mu.Unlock()
	err = h.saveRoster()
	h.tell()
	return file.String(), err
}

// usable reports whether NATS could dial each of a list of addresses.
func usable(urls string) bool {
	return !slices.ContainsFunc(strings.Split(urls, ","), func(address string) bool {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "tls://" + address
		}
		u, err := url.Parse(address)
		return err != nil || u.Hostname() == "" || !slices.Contains([]string{"tls", "nats", "ws", "wss"}, u.Scheme)
	})
}

// ReadInvitation reads what `node invite` printed.
func ReadInvitation(file string) (in Invitation, err error) {
	safe := func(s string) bool { return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" }
	if json.Unmarshal([]byte(file), &in) != nil || !safe(in.Project) || !safe(in.Name) || len(in.URLs) == 0 {
		return in, api.Errorf(api.Invalid, "this is not an invitation: on the hub, run `oyakata node invite NAME > FILE`, and copy that whole file here")
	}
	if in.Secret == "" {
		return in, api.Errorf(api.Invalid, "this invitation is only for subscribing to events: invite a node without --events")
	}
	return in, nil
}
