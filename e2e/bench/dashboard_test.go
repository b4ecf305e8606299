//go:build e2e

package bench_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// BenchmarkEventFrames times each of 20 clients' frames from before the request that makes the event,
// so the commit itself is included.
func BenchmarkEventFrames(b *testing.B) {
	const clients = 20
	p := product.New(b, "")
	p.Serve()
	header, base := http.Header{"Authorization": {"Bearer " + p.Run("token", "--role", "observer")}}, p.Status().URL
	arrivals := make(chan time.Time, clients)
	for range clients {
		socket, _, err := websocket.Dial(b.Context(), base+"/api/v1/events", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = socket.CloseNow() })
		go func() {
			for _, _, err := socket.Read(context.Background()); err == nil; _, _, err = socket.Read(context.Background()) {
				arrivals <- time.Now()
			}
		}()
	}
	master := p.MCP(api.Master)
	var frames, answers []time.Duration
	for b.Loop() {
		for range 50 {
			began := time.Now()
			master.Call("post", product.Args{"text": "hello"})
			answers = append(answers, time.Since(began))
			for range clients {
				frames = append(frames, (<-arrivals).Sub(began))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(frames), "frame-ms")
	b.ReportMetric(medianMillis(frames)/medianMillis(answers), "of-the-answer")
}

// BenchmarkFirstView opens the overview in a new browser, on a board of 10,000 tasks and on one of 30.
func BenchmarkFirstView(b *testing.B) {
	boards := map[int]*product.Project{10000: product.New(b, ""), 30: product.New(b, "")}
	for size, p := range boards {
		p.Serve()
		master := p.MCP(api.Master)
		for i := range size {
			id := master.Call("delegate", product.Args{"worker": "master", "prompt": fmt.Sprint("Step ", i)}).ID
			master.Call("accept", product.Args{"task_id": id})
		}
	}
	times, script := map[int][]time.Duration{}, 0
	for b.Loop() {
		for size, p := range boards {
			page := browser.New(b)
			time.Sleep(time.Second) // for the browser's own start
			page.Open(p.Run("dashboard"))
			at := browser.Eval[float64](page, `new Promise(done => (function look() { document.querySelector(".task-row") ? done(performance.now()) : requestAnimationFrame(look) })())`)
			times[size], script = append(times[size], time.Duration(at*float64(time.Millisecond))), gzippedScripts(b, page)
			page.Open("about:blank")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(times[10000]), "first-view-ms")
	b.ReportMetric(medianMillis(times[10000])/medianMillis(times[30]), "of-30-tasks")
	b.ReportMetric(float64(script)/1000, "script-KB")
}

func gzippedScripts(b *testing.B, page *browser.Page) (size int) {
	requests, _, _ := page.Traffic()
	for _, address := range slices.DeleteFunc(requests, func(a string) bool { return !strings.HasSuffix(a, ".js") }) {
		data, err := os.ReadFile(filepath.Join(testkit.Root(), "web/ui/dist/assets", filepath.Base(address)))
		if err != nil {
			b.Fatal(err)
		}
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(data)
		_ = w.Close()
		size += packed.Len()
	}
	return size
}

// BenchmarkLongLog opens a log that has filled its 64 MiB, scrolls 10,000 lines up, and searches it all.
func BenchmarkLongLog(b *testing.B) {
	p := product.New(b, "")
	p.Serve()
	p.Wait(p.Shell("seq -f 'line %.0f of a log that is long enough to fill all of the room it has' 780000"))
	whole, page := len(p.Run("log", "1")), browser.New(b)
	page.Open(p.Run("dashboard"))
	var opened, searched []time.Duration
	for b.Loop() {
		began := time.Now()
		page.Open(p.Status().URL + "/tasks/1/log")
		page.See(".lines", "line 780000 ")
		opened = append(opened, time.Since(began))
		page.Until(`(list => (list.scrollTop -= 4000, +list.querySelector(".line")?.innerText.split(" ")[1] < 770000))(document.querySelector(".lines"))`)
		page.Fill("Search the whole log", "line 779000 ")
		began = time.Now()
		page.Press("\r")
		page.See("mark", "line 779000")
		searched = append(searched, time.Since(began))
	}
	_, _, received := page.Traffic()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(opened), "open-ms")
	b.ReportMetric(medianMillis(searched), "search-ms")
	b.ReportMetric(float64(received)/float64(b.N)/float64(whole), "of-the-log-read")
}
