//go:build e2e && linux

package sandbox_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/internal/sandbox"
)

// TestAnEmptySandboxReachesOnlyItsFolder runs itself again, from a home folder, as the confined program.
func TestAnEmptySandboxReachesOnlyItsFolder(t *testing.T) {
	if args := flag.Args(); len(args) == 2 {
		checkFromInside(t, args[0], args[1])
		return
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(home, "program")
	for file, data := range map[string][]byte{program: self, filepath.Join(home, "notes"): []byte("private")} {
		if err := os.WriteFile(file, data, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	profile := sandbox.Profile{Private: []string{"/job"}, PrivateSize: 1 << 20, Dir: "/job", HostEnv: os.Environ()}
	if err := profile.Try(program, "-test.run=^$"); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second finds nothing of the first
		cmd, err := profile.Command(t.Context(), program, "-test.v", "-test.run=^"+t.Name()+"$", home, server.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}

func checkFromInside(t *testing.T, home, server string) {
	if env := fmt.Sprint(os.Environ()); env != "[PWD=/job]" {
		t.Errorf("the environment is %s", env)
	}
	if _, err := net.DialTimeout("tcp", server, time.Second); err == nil {
		t.Error("reached the server outside")
	}
	if all, err := net.Interfaces(); err != nil || len(all) != 1 || all[0].Flags&net.FlagLoopback == 0 {
		t.Errorf("the interfaces are %v, %v", all, err)
	}
	if _, err := os.ReadFile(filepath.Join(home, "notes")); err == nil {
		t.Fatal("read a file in HOME") // and so must not go on to write everywhere
	}
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
	if os.Chmod(filepath.Join(home, "program"), 0o755) == nil {
		t.Error("changed the program")
	}
	var writable []string
	err := filepath.WalkDir("/", func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() && os.WriteFile(filepath.Join(path, "new"), nil, 0o600) == nil {
			writable = append(writable, path)
		}
		return err
	})
	if err != nil || fmt.Sprint(writable) != "[/job]" {
		t.Errorf("the writable folders are %v, %v", writable, err)
	}
	if os.WriteFile("large", make([]byte, 2<<20), 0o600) == nil {
		t.Error("the folder took more than its size")
	}
}
