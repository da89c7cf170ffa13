package verify

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/record"
)

// A keyOrder follows one key's records through the target.
type keyOrder struct {
	ordering.Order
	lastDirect migrate.Return
	named      bool // a key is named once, however many of its records are out of order
}

// addInOrder reports whether t may follow the key's records so far.
func (v *verifier) addInOrder(order *keyOrder, t *trace) bool {
	other, inOrder := order.Add(t.stamp())
	if t.isDirect() {
		order.lastDirect = cmp.Or(v.returns[t.inTarget()], migrate.ReturnOf(v.opposite, t.inTarget()))
		return inOrder
	}
	return inOrder || other.Partition == ordering.Direct && order.lastDirect.Precedes(t.origin())
}

// readReturned comes before the originals are read: if compaction has taken a
// returned record by now, then it has taken the originals before that too.
func (v *verifier) readReturned(ctx context.Context) error {
	opposite, err := v.Opposite(ctx)
	if err != nil {
		return err
	}
	v.opposite = opposite.Checkpoint
	return v.ReadReturned(ctx, v.opposite, v.from.Source, func(r *record.Record, direct migrate.Original) error {
		bucket, t := newTrace(r, ordering.Stamp{Partition: r.Partition}, migrate.Place{Partition: direct.Partition})
		t.offset, t.targetOffset = r.Offset, direct.Offset
		return v.returned.Add(bucket, t)
	})
}

func (v *verifier) loadReturns(bucket uint8) error {
	v.returns = map[ordering.Origin]migrate.Return{}
	return v.returned.Each(bucket, func(t *trace) { v.returns[t.inTarget()] = migrate.ReturnAt(t.origin()) })
}

// checkRoutingOrder wants the records of one routing key merged by timestamp. They may tie.
func (v *verifier) checkRoutingOrder(bucket uint8) error {
	if v.AnyOrder {
		return nil
	}
	var orders table[uint64, keyOrder]
	orders.reset()
	return v.routed.Each(bucket, func(t *trace) {
		order, _ := orders.at(t.key)
		other, inOrder := order.Add(t.stamp())
		if !inOrder && t.timestamp < other.Timestamp && !order.named {
			order.named = true
			v.result.blameCopy(Reordered, t)
		}
	})
}
