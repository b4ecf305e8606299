package sandbox

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"oyakata/internal/phrase"
)

// systemFolders are what a System base has of the machine.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix", "/gnu", "/snap", "/sys",
	"/var/lib/dpkg", "/var/lib/rpm", "/var/lib/ca-certificates", "/var/cache/fontconfig",
	"/home/linuxbrew/.linuxbrew", "/run/current-system",
}

// systemSecrets are the patterns of what those folders hold that is not for a task, even for one of root's.
var systemSecrets = []string{
	"/etc/shadow*", "/etc/gshadow*", "/etc/ssh/ssh_host_*_key", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt",
	"/etc/krb5.keytab", "/etc/wireguard", "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf*",
	"/etc/kubernetes", "/etc/rancher", "/etc/credstore*",
	"/etc/environment", // where a proxy's password is often kept
}

// addSystemBase shows the system's folders, and returns the secrets in them that this user could read.
func (v *view) addSystemBase() (secrets []string, err error) {
	for _, path := range []string{"/tmp", "/var/tmp", "/run"} {
		v.add(private, path, "")
	}
	shown := systemFolders
	if v.profile.Network {
		shown = append([]string{"/etc/resolv.conf"}, shown...) // often a link into /run
	}
	for _, path := range shown {
		if err := v.show(Bind{From: path}); err != nil {
			return nil, err
		}
	}
	for _, pattern := range systemSecrets {
		found, _ := filepath.Glob(pattern)
		for _, path := range found {
			if unix.Access(path, unix.R_OK) == nil {
				secrets = append(secrets, path)
			}
		}
	}
	return secrets, nil
}

// addHome lays a folder over the user's home.
func (v *view) addHome(folder, home string) (err error) {
	at, links, err := Trace(home)
	if err != nil && !missing(err) || !filepath.IsAbs(home) || at == "/" {
		return phrase.Errorf("the sandbox needs HOME to name a folder of the user's own, not %q", home)
	}
	if v.home, err = realPath(folder); err != nil {
		return err
	}
	v.addLinks(links)
	v.add(writable, at, v.home)
	return nil
}

// addLinks gives a System base the links that a path leads through. Any other base has them already.
func (v *view) addLinks(links []Link) {
	for _, l := range links {
		if v.profile.Base == System {
			v.add(link, l.At, l.Target)
		}
	}
}
