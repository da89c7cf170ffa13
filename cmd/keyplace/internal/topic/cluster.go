package topic

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Cluster opens topics.
type Cluster struct {
	// A broker works on one request of a connection at a time, and a client keeps
	// one connection for each kind of request. Two clients take turns.
	clients  [2]*kgo.Client
	turn     atomic.Uint32
	patience time.Duration

	quotaBytes     atomic.Int32 // the most to fetch at a time, once a broker has throttled a fetch
	throttledUntil atomic.Int64 // in Unix milliseconds
}

// NewCluster takes over a client. It retries for as long as patience while a broker is away.
func NewCluster(client *kgo.Client, patience time.Duration) (*Cluster, error) {
	second, err := kgo.NewClient(client.Opts()...)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Cluster{clients: [2]*kgo.Client{client, second}, patience: patience}, nil
}

// Close closes the connections.
func (c *Cluster) Close() {
	for _, client := range c.clients {
		client.Close()
	}
}

// Seeds returns the bootstrap servers.
func (c *Cluster) Seeds() []string { return c.clients[0].OptValue(kgo.SeedBrokers).([]string) }

// Admin returns an admin client on the same connections.
func (c *Cluster) Admin() *kadm.Client { return kadm.NewClient(c.clients[0]) }

// metadata describes the topics, or all if none is named. It asks the second client
// too, for the brokers alone, since that is how it learns of a broker's new address.
func (c *Cluster) metadata(ctx context.Context, topics ...string) (*kmsg.MetadataResponse, error) {
	request, brokersOnly := kmsg.NewPtrMetadataRequest(), kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	brokersOnly.Topics = []kmsg.MetadataRequestTopic{}
	if _, err := brokersOnly.RequestWith(ctx, c.clients[1]); err != nil {
		return nil, err
	}
	return request.RequestWith(ctx, c.clients[0])
}

func (c *Cluster) request(ctx context.Context, leader int32, request kmsg.Request) (kmsg.Response, error) {
	if leader < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	client := c.clients[c.turn.Add(1)%uint32(len(c.clients))]
	response, err := client.Broker(int(leader)).Request(ctx, request)
	if err != nil {
		return nil, noAnswer{err}
	}
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, _ := throttled.Throttle(); millis > 0 {
			c.throttledUntil.Store(max(c.throttledUntil.Load(), time.Now().UnixMilli()+int64(millis)))
		}
	}
	return response, nil
}

// outOfPatience does not count a throttle: until it ends, the broker answers
// nothing more on that connection, and requests that were under way time out.
func (c *Cluster) outOfPatience(began time.Time) bool {
	return min(time.Since(began), time.Since(time.UnixMilli(c.throttledUntil.Load()))) > c.patience
}
