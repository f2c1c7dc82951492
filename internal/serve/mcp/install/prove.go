package install

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
)

// Prove starts the proxy as a client would, with a scratch store and a stand-in server on loopback,
// and sends it a call that no policy allows.
func (j Job) Prove(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	scratch, err := os.MkdirTemp("", "trilock-test-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	go func() { _ = http.Serve(listener, http.HandlerFunc(standIn)) }()

	own := []string{"--store", filepath.Join(scratch, "test.db"), "--url", "http://" + listener.Addr().String()}
	proxy := exec.CommandContext(ctx, j.Program, slices.Concat([]string{"mcp", "--name", "test"}, j.Flags, own)...)
	var complaint strings.Builder
	proxy.Stderr = &complaint
	in, inErr := proxy.StdinPipe()
	out, outErr := proxy.StdoutPipe()
	if err := errors.Join(inErr, outErr, proxy.Start()); err != nil {
		return err
	}
	// A proxy that has failed takes nothing and gives no answer, which is reported below.
	_, _ = fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"test","arguments":{"a":1,"A":2}}}`)
	answer, _ := bufio.NewReader(out).ReadString('\n')
	_, _ = in.Close(), proxy.Wait()
	if !strings.Contains(answer, analyze.RuleAmbiguous) {
		return fmt.Errorf("the proxy should have denied a test call, and said: %s", strings.TrimSpace(answer+complaint.String()))
	}
	return nil
}

// standIn answers every request with a list of one tool.
func standIn(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[{"name":"test","inputSchema":{"type":"object"}}]}}`,
		gjson.GetBytes(request, "id").Raw)
}
