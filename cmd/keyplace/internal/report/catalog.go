package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/sparkcatalog"
)

// A SparkCatalog writes lines of spark-defaults.conf.
type SparkCatalog struct {
	Out  io.Writer
	Name string
}

// Header names the catalog and its brokers.
func (c SparkCatalog) Header(brokers []string) error {
	_, err := fmt.Fprintf(c.Out, `spark.sql.catalog.%[1]s=keyplace.spark.KafkaCatalog
spark.sql.catalog.%[1]s.kafka.bootstrap.servers=%[2]s
# For TLS or SASL, add Kafka's client settings after spark.sql.catalog.%[1]s.kafka.
`, c.Name, Plain(strings.Join(brokers, ",")))
	return err
}

// Table writes a topic's settings.
func (c SparkCatalog) Table(topic string, t sparkcatalog.Table) error {
	audited, err := json.Marshal(t.Audited)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.Out, "%[1]s.scheme=%[2]s\n%[1]s.encoding=%[3]s\n%[1]s.columns=%[4]s\n%[1]s.partitions=%[5]d\n%[1]s.audited=%[6]s\n",
		"spark.sql.catalog."+c.Name+".topic."+topic, t.Scheme, t.Encoding, t.Columns, t.Partitions, audited)
	return err
}

// Unfit writes a comment in place of a topic's settings.
func (c SparkCatalog) Unfit(topic string, why sparkcatalog.Unfit) error {
	_, err := fmt.Fprintf(c.Out, "# %s does not qualify: %s.\n", topic, Plain(string(why)))
	return err
}
