package registry

import (
	"context"
	"testing"
	"time"

	"github.com/keyplace/keyplace/core"
)

func TestUnknownIDsTakeBoundedMemoryAndEvictNoSchema(t *testing.T) {
	c := newCache(&patience{limit: time.Minute}, func(context.Context, core.SchemaID) (string, error) { return "", ErrNotFound })
	c.put(byID(0), "kept")
	for id := range uint32(5 * maxFailures) {
		_, _ = c.get(byID(id))
	}
	if kept, _ := c.get(byID(0)); kept != "kept" || len(c.entries) > 1+maxFailures {
		t.Errorf("got %q, among %d entries", kept, len(c.entries))
	}
}

func TestAPanicFailsItsSchemaAlone(t *testing.T) {
	c := newCache(&patience{limit: time.Minute}, func(context.Context, core.SchemaID) (string, error) { panic("in a parser") })
	if _, err := c.get(byID(1)); err == nil || err.Error() != "panic: in a parser" {
		t.Errorf("got %v", err)
	}
}

func TestPatienceReturnsWithTheNextWindow(t *testing.T) {
	p, start := patience{limit: time.Second}, time.Now()
	p.left(start)
	p.waste(700 * time.Millisecond)
	if soon, later := p.left(start.Add(waitWindow)), p.left(start.Add(waitWindow+1)); soon != 300*time.Millisecond || later != time.Second {
		t.Errorf("got %s, and then %s", soon, later)
	}
}
