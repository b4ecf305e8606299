//go:build e2e

package research_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

const classes = `
security_policy:
  isolation: %s
  data_classification:
    - {type: patients, allowed_workers: [hermes], paths: ["data/patients/**"]}
    - {type: payroll, allowed_workers: [gemma], paths: ["data/payroll/**"]}
`

const (
	record = "Patient Zq7 takes 15 mg of the pelican drug."
	wage   = "Clerk Xk9 of the pelican ward earns 900 a week."
)

func withClassifiedFiles(t *testing.T, hermes, isolation string) *fixture {
	d := asWorker(t)
	d.Write("AGENT.yaml", fmt.Sprintf("workers:\n  gemma: {base_url: %q}\n  hermes: {%s search: searxng, search_url: %q}"+classes,
		d.server.URL, strings.ReplaceAll(hermes, "MODEL", d.server.URL), d.web.URL, isolation))
	byName := strings.Replace(d.server.URL, "127.0.0.1", "localhost", 1) // a sandbox reaches this through its proxy
	d.Write("../user/.hermes/config.yaml", fmt.Sprintf("language: en\nollama: {api_base: %q, model: %q}", byName, model.LocalModel))
	d.Write("data/patients/a.docx", docxWith(t, record))
	d.Write("data/payroll/wages.txt", wage)
	d.Write("data/open.txt", pouch)
	return d
}

// networksOfHermes returns the network namespace of each process that works as Hermes in the project.
func (d *fixture) networksOfHermes() (networks []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if dir, _ := os.Readlink(process + "/cwd"); dir != d.Dir {
			continue
		}
		command, _ := os.ReadFile(process + "/cmdline")
		if args := strings.Split(string(command), "\x00"); len(args) > 2 && args[2] == api.HermesWork {
			network, _ := os.Readlink(process + "/ns/net")
			networks = append(networks, network)
		}
	}
	return networks
}

func TestHermesResearchesLocalOnlyFilesInASandboxWithoutANetwork(t *testing.T) {
	for name, hermes := range map[string]string{"its model in AGENT.yaml": "base_url: 'MODEL',", "its model in config.yaml": ""} {
		t.Run(name, func(t *testing.T) {
			d := withClassifiedFiles(t, hermes, "required")
			d.Fails(4, "unless the task names files", "delegate", "-w", "hermes", "--class", "patients", "pelican")
			d.Fails(4, "payroll", "delegate", "-w", "hermes", "--file", "data/payroll", "pelican")

			networks := make(chan []string, 1)
			d.model.Next(model.AskQueries, model.Func(func(*model.Request) model.Step {
				networks <- d.networksOfHermes()
				return queries("pelican drug")
			}))
			id := d.Run("delegate", "-w", "hermes", "--file", "data/patients/a.docx", "--file", "data", "pelican")
			task := d.Expect(id, api.Done, record)
			if !task.Withheld || task.Locality != api.Local || task.DataClass != "patients" {
				t.Errorf("got %+v", task)
			}
			own, _ := os.Readlink("/proc/self/ns/net")
			if got := <-networks; len(got) != 1 || got[0] == own || got[0] == "" {
				t.Errorf("Hermes ran in the networks %q, and this test in %q", got, own)
			}
			product.Contains(t, task.Result, "may not see them: 1.")
			lacks(t, task.Result+d.model.Asked(model.AskFindings)[0].Prompt, "Xk9", "wages")
			d.usedNoWeb()
			product.Contains(t, d.Run("audit", "--task", id, "--action", "run"), "hermes (local)")
			if left := d.Sh(`grep -rl Zq7 . ../user || true`); left != "" {
				t.Errorf("the record is left in %s", left)
			}

			read := func() string { return fmt.Sprint(d.MCP(api.Master).Call("get_tasks", product.Args{"ids": []int{1}})) }
			lacks(t, read(), "Zq7")
			d.Run("release", id)
			product.Contains(t, read(), "Zq7")
		})
	}
}

func TestOtherClassesFilesAreLeftOutEvenWithoutASandbox(t *testing.T) {
	d := withClassifiedFiles(t, "", "off")
	task := d.Expect(d.Run("delegate", "-w", "hermes", "--file", ".", "pelican"), api.Done, pouch)
	product.Contains(t, task.Result, "may not see them: 2.")
	lacks(t, task.Result+d.model.Asked(model.AskFindings)[0].Prompt, "Zq7", "Xk9", "wages", "a.docx")
}
