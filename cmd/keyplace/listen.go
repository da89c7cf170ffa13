package main

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/metrics"
)

// listenFlag is the address to serve metrics on, or "" for none.
type listenFlag string

func (f *listenFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(f, "listen", "serve Prometheus metrics at HOST:PORT; PORT alone is on loopback, and :PORT on every interface")
}

func (f *listenFlag) String() string { return string(*f) }
func (f *listenFlag) Type() string   { return "address" }

func (f *listenFlag) Set(text string) error {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("want PORT, HOST:PORT or :PORT")
	}
	*f = listenFlag(text)
	return nil
}

func (f *listenFlag) serve(cmd *cobra.Command, collector prometheus.Collector) (stop func(), err error) {
	if *f == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", string(*f))
	if err != nil {
		return nil, fmt.Errorf("serving metrics: %w; choose another address with --listen", err)
	}
	cmd.PrintErrf("Metrics are at http://%s/metrics\n", listener.Addr())
	return metrics.Serve(listener, collector), nil
}
