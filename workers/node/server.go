package node

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
)

// serverName is in the hub's certificate, so that a node can check it at whatever address it is reached.
const serverName = "oyakata-hub"

// certificate returns the hub's certificate, and the same as PEM, making it the first time. Nodes trust
// this one certificate, which their invitations hold.
func certificate(dir string) (tls.Certificate, string, error) {
	file := filepath.Join(dir, "tls.pem")
	if !exists(file) {
		if err := createCertificate(file); err != nil {
			return tls.Certificate{}, "", err
		}
	}
	pair, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		return pair, "", phrase.Errorf("%s is damaged: delete it, and invite the nodes again: %w", file, err)
	}
	return pair, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})), nil
}

func createCertificate(file string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serverName}, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(50, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		// The other names are for NATS's own tools, which check the one that they dial.
		DNSNames: []string{serverName, "localhost"}, IPAddresses: append(addresses(), net.IPv4(127, 0, 0, 1), net.IPv6loopback),
	}
	unprintable := func(r rune) bool { return r <= ' ' || r > '~' }
	if host, _ := os.Hostname(); host != "" && !strings.ContainsFunc(host, unprintable) {
		template.DNSNames = append(template.DNSNames, host)
	}
	public, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	data := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public})
	data = append(data, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	return atomicfile.Write(file, data, atomicfile.Synced)
}

// addresses returns those at which another machine might reach this one.
func addresses() (found []net.IP) {
	all, _ := net.InterfaceAddrs()
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			found = append(found, network.IP)
		}
	}
	return found
}

// listenURLs returns where a server that listens on an address may be reached.
func listenURLs(listen string) (urls []string) {
	host, port, _ := net.SplitHostPort(listen)
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		return []string{"tls://" + listen}
	}
	for _, ip := range append(addresses(), net.IPv4(127, 0, 0, 1)) {
		urls = append(urls, "tls://"+net.JoinHostPort(ip.String(), port))
	}
	return urls
}

// authenticator admits the hub itself, and those whom it has invited.
type authenticator struct {
	hub   *Hub
	token string
}

func (a authenticator) Check(client server.ClientAuthentication) bool {
	same := func(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
	given := client.GetOpts()
	if same(given.Token, a.token) {
		return true
	}
	m, ok := a.hub.member(given.Username)
	if !ok || !same(given.Password, password(m.Secret)) || client.GetTLSConnectionState() == nil {
		return false
	}
	client.RegisterUser(&server.User{Username: given.Username, Permissions: permissions(m.channel, m.Listener)})
	return true
}

// permissions keeps a node to its own subjects, streams and bucket, and a listener to the events.
func permissions(c channel, listener bool) *server.Permissions {
	if listener {
		return &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{">"}}, Subscribe: &server.SubjectPermission{Allow: []string{eventSubject(c.project, ">")}}}
	}
	stream, objects := c.stream(orders), c.bucketStream()
	return &server.Permissions{
		Subscribe: &server.SubjectPermission{Allow: []string{c.inbox() + ".>"}},
		Publish: &server.SubjectPermission{Allow: []string{
			c.subject(greetings), c.subject(logs), c.subject(calls), c.subject(hangUps), c.subject(endings + ".*"),
			"$JS.API.CONSUMER.INFO." + stream + "." + consumer, "$JS.API.CONSUMER.MSG.NEXT." + stream + "." + consumer,
			"$JS.ACK." + stream + ".>", "$JS.ACK.*.*." + stream + ".>",
			"$O." + c.bucket() + ".>", "$JS.API.STREAM.INFO." + objects, "$JS.API.STREAM.PURGE." + objects, "$JS.API.DIRECT.GET." + objects + ".>",
			"$JS.API.CONSUMER.*." + objects + ".>", "$JS.API.CONSUMER.MSG.NEXT." + objects + ".>", "$JS.FC." + objects + ".>", "$JS.FC.*.*." + objects + ".>",
		}},
	}
}

// serve starts the NATS server that nodes connect to.
func serve(listen, dir string, auth authenticator) (*server.Server, error) {
	// The server itself would only log that the port is taken.
	probe, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, phrase.Errorf("%w: set another address in cluster.listen", err)
	}
	_ = probe.Close()
	pair, _, err := certificate(dir)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(listen)
	options := &server.Options{
		ServerName: serverName, Host: host, NoSigs: true, NoLog: true, CustomClientAuthentication: auth,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13}, TLSTimeout: 10, AuthTimeout: 15,
		JetStream: true, StoreDir: dir, SyncAlways: true, DisableJetStreamBanner: true,
	}
	options.Port, _ = strconv.Atoi(port)
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	s.Start()
	if !s.ReadyForConnections(20 * time.Second) {
		s.Shutdown()
		return nil, phrase.Errorf("the NATS server did not start on %s", listen)
	}
	return s, nil
}
