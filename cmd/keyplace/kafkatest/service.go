package kafkatest

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Service is a command that runs until it is stopped, and serves metrics.
type Service struct {
	tb           testing.TB
	process      *exec.Cmd
	url, logPath string
}

// Serve starts a command with --listen on a free port, and waits for its metrics.
func Serve(tb testing.TB, program string, args ...string) *Service {
	tb.Helper()
	port := strconv.Itoa(FreePort())
	s := &Service{tb: tb, url: "http://127.0.0.1:" + port + "/metrics", logPath: filepath.Join(tb.TempDir(), "log")}
	log, err := os.Create(s.logPath)
	Check(tb, err)
	defer log.Close()
	s.process = exec.CommandContext(tb.Context(), program, append(args, "--listen", port)...)
	s.process.Stdout, s.process.Stderr = log, log
	Check(tb, s.process.Start())
	tb.Cleanup(func() {
		_ = s.process.Wait()
		if tb.Failed() {
			tb.Logf("%s printed:\n%s", s.process, s.Log())
		}
	})
	s.AwaitLog("Metrics are at " + s.url)
	return s
}

// Log returns all that it has printed.
func (s *Service) Log() string {
	log, err := os.ReadFile(s.logPath)
	Check(s.tb, err)
	return string(log)
}

// AwaitLog waits until it has printed the text.
func (s *Service) AwaitLog(text string) {
	s.tb.Helper()
	Eventually(s.tb, fmt.Sprintf("the log to have %q", text), func() bool { return strings.Contains(s.Log(), text) })
}

// Page returns the metrics as they are served.
func (s *Service) Page() string {
	s.tb.Helper()
	response, err := http.Get(s.url)
	Check(s.tb, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Check(s.tb, err)
	return string(page)
}

// Metrics returns the value of each series, by its name and labels as they are served.
func (s *Service) Metrics() map[string]float64 {
	s.tb.Helper()
	values := map[string]float64{}
	for lines := bufio.NewScanner(strings.NewReader(s.Page())); lines.Scan(); {
		if line := lines.Text(); !strings.HasPrefix(line, "#") {
			space := strings.LastIndexByte(line, ' ')
			value, err := strconv.ParseFloat(line[space+1:], 64)
			Check(s.tb, err)
			values[line[:space]] = value
		}
	}
	return values
}

// Await waits until a series is served with this value.
func (s *Service) Await(series string, want float64) {
	s.tb.Helper()
	Eventually(s.tb, fmt.Sprint(series, " to be ", want), func() bool {
		got, served := s.Metrics()[series]
		return served && got == want
	})
}

// AwaitTime waits until a series of timestamps has passed the present.
func (s *Service) AwaitTime(series string) {
	s.tb.Helper()
	now := float64(time.Now().UnixMilli()) / 1000
	Eventually(s.tb, series+" to advance", func() bool { return s.Metrics()[series] > now })
}

// Interrupt stops it as Ctrl-C does, and fails the test unless it exits with status 0.
func (s *Service) Interrupt() {
	s.tb.Helper()
	Check(s.tb, s.process.Process.Signal(os.Interrupt))
	Check(s.tb, s.process.Wait())
}
