// Package adaptertest holds the tests that all three adapters must pass,
// through their clients, on kfake. The compat_test module runs them again on
// the newest clients.
package adaptertest
