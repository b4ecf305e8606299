package extract

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"oyakata/internal/text"
)

const (
	probeArg = "probe" // end at once, to show that the container works
	pageArg  = "page"  // read a request and its body, and write a document
)

// request is the line of JSON that comes before the body.
type request struct {
	URL, ContentType string
	Size             int
}

// Serve is the main function of the child process, and args are the arguments after Options.Self. The caller
// must exit with the status returned, since only that stops a parse that was abandoned.
func Serve(args []string) int {
	if len(args) != 1 || args[0] != probeArg && args[0] != pageArg {
		fmt.Fprintln(os.Stderr, "this command is internal: hermes runs it to parse a page")
		return 2
	}
	if args[0] == probeArg {
		return 0
	}
	if err := serve(read); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// serve answers one request. It returns an error as soon as the parent process dies or the page needs too much
// memory.
func serve(read func(Input) document) error {
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	if err := limitMemory(); err != nil {
		return fmt.Errorf("limit the memory: %w", err)
	}
	stdin := bufio.NewReader(os.Stdin)
	in, err := receive(stdin)
	if err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	done := make(chan error, 2)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		done <- io.ErrClosedPipe
	}()
	go func() {
		doc := read(in)
		doc.Title = text.Line(doc.Title, maxTitle)
		doc.limit()
		out := json.NewEncoder(os.Stdout)
		out.SetEscapeHTML(false)
		done <- out.Encode(doc)
	}()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-done:
			return err
		case <-tick:
			metrics.Read(memory)
			if memory[0].Value.Uint64()-memory[1].Value.Uint64() > maxMemory {
				return fmt.Errorf("the page needs more than %s of memory", text.Size(maxMemory))
			}
		}
	}
}

func receive(r *bufio.Reader) (Input, error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return Input{}, err
	}
	var req request
	if err := json.Unmarshal(line, &req); err != nil {
		return Input{}, err
	}
	if req.Size < 0 || req.Size > MaxBody {
		return Input{}, fmt.Errorf("a body of %d bytes is out of bounds", req.Size)
	}
	in := Input{req.URL, req.ContentType, make([]byte, req.Size)}
	_, err = io.ReadFull(r, in.Body)
	return in, err
}
