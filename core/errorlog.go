package core

import (
	"log/slog"
	"sync/atomic"
	"time"
)

// An errorLog tells slog why records were refused, once a second at most.
type errorLog struct {
	last    atomic.Int64 // Unix seconds
	skipped atomic.Int64
}

func (l *errorLog) add(topic string, err error) {
	now := time.Now().Unix()
	previous := l.last.Swap(now)
	if previous == now {
		l.skipped.Add(1)
		return
	}
	slog.Error("keyplace refused a record", "topic", topic, "err", err, "others_not_logged", l.skipped.Swap(0))
}
