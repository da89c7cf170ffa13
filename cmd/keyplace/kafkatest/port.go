package kafkatest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

var (
	firstPort  = 20_000 + rand.IntN(10_000)
	portsTried atomic.Int32
)

// FreePort returns a loopback port that is not given twice. It is below those
// that the system hands to clients, so it stays free while its server is down.
func FreePort() int {
	for portsTried.Load() < 1000 {
		port := firstPort + int(portsTried.Add(1))
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
	panic("no loopback port is free")
}
