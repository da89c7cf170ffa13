package bench

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// delayed returns an address that reaches another with a delay in each direction.
func delayed(b *testing.B, address string, delay time.Duration) string {
	listener, err := net.Listen("tcp", harness.FreeAddress())
	kafkatest.Check(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(client, server, delay)
			go relay(server, client, delay)
		}
	}()
	return listener.Addr().String()
}

type packet struct {
	bytes [256 << 10]byte
	size  int
	due   time.Time
}

var packets = sync.Pool{New: func() any { return new(packet) }}

func relay(from, to net.Conn, delay time.Duration) {
	underWay := make(chan *packet, 256)
	go func() {
		defer close(underWay)
		for {
			p := packets.Get().(*packet)
			size, err := from.Read(p.bytes[:])
			if err != nil {
				return
			}
			p.size, p.due = size, time.Now().Add(delay)
			underWay <- p
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.bytes[:p.size])
		packets.Put(p)
	}
	_ = to.Close()
}
