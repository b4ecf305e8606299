// Package research_test drives Hermes, as a command and as a worker, with a scripted model and a
// small web.
package research_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/smallweb"
)

func TestMain(m *testing.M) {
	os.Exit(product.Build{Hermes: true}.Run(m.Run))
}

const (
	pouch = "A pelican holds eleven litres of water in its pouch."
	wings = "The wings of an albatross span more than three metres."
)

type fixture struct {
	*product.Project
	server *model.Server
	model  *model.Researcher
	web    *smallweb.Web
}

// newFixture's config.yaml has more keys for ollama. Its home is the project's folder "home".
func newFixture(t *testing.T, ollama string) *fixture {
	t.Parallel()
	d := &fixture{server: model.New(t), web: smallweb.New(t)}
	d.model = d.server.Researcher()
	d.Project = product.New(t, "")
	d.Write("home/config.yaml", fmt.Sprintf("ollama: {api_base: %q, model: %q, %s}\nlanguage: en\nsearch: {backend: searxng, url: %q, allow_private_hosts: true, min_sources: 1}\n",
		d.server.URL+"/api/chat", model.LocalModel, ollama, d.web.URL))
	d.web.Add("pelican", pouch)
	d.web.Add("albatross", wings)
	d.web.Add("ペリカン", "ペリカンののど袋には十一リットルの水が入ります。")
	return d
}

func (d *fixture) hermes(args ...string) product.Outcome {
	return product.Finish(d.Program("hermes", append([]string{"--home", "home"}, args...)...))
}

// must runs hermes, which must exit with code, and returns all that it wrote.
func (d *fixture) must(code int, args ...string) string {
	d.T.Helper()
	o := d.hermes(args...)
	if o.Code != code {
		d.T.Fatalf("hermes %q: exit %d, want %d\n%s%s", args, o.Code, code, o.Out, o.Err)
	}
	return o.Out + o.Err
}

// research returns the report of a run, which must also verify.
func (d *fixture) research(topic string, flags ...string) string {
	d.T.Helper()
	d.must(0, append([]string{"run", "--prompt", topic, "--export", "report.md"}, flags...)...)
	d.must(0, "verify", d.latest())
	return d.Read("report.md")
}

func (d *fixture) latest() string {
	d.T.Helper()
	return d.Sh(`ls home/history | sed -n 's/^report-\(.*\).meta.yaml$/\1/p' | tail -n 1`)
}

func (d *fixture) searched(want ...string) {
	d.T.Helper()
	if got := d.web.Searches(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		d.T.Errorf("searched for %q, want %q", got, want)
	}
}

func lacks(t testing.TB, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(got, word) {
			t.Errorf("%q is in:\n%s", word, got)
		}
	}
}

func queries(all ...string) model.Step { return model.JSON(model.Args{"queries": all}) }

func hang() model.Step {
	return model.Func(func(r *model.Request) model.Step { <-r.Context().Done(); return model.Empty() })
}
