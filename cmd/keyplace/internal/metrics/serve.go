// Package metrics serves the state of a watch or a migration to Prometheus.
// docs/cluster.md lists the metrics, and docs/alerts.yml has alerts on them.
package metrics

import (
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Serve answers /metrics until stop is called. It takes over the listener.
func Serve(listener net.Listener, collector prometheus.Collector) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	go func() { _ = server.Serve(listener) }() // if it fails, Prometheus sees the target as down
	return func() { _ = server.Close() }
}

// describer makes the descriptions of one collector, and remembers them for it.
type describer []*prometheus.Desc

func (d *describer) add(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	*d = append(*d, desc)
	return desc
}

// Describe is half of a [prometheus.Collector].
func (d *describer) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range *d {
		descs <- desc
	}
}

func counter(desc *prometheus.Desc, value int64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func gauge(desc *prometheus.Desc, value int64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

// timestamp is 0 for what has not happened.
func timestamp(desc *prometheus.Desc, at time.Time, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(max(at.UnixMilli(), 0))/1000, labels...)
}
