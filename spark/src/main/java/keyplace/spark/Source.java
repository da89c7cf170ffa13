package keyplace.spark;

import java.io.Serializable;

/** All that an executor needs to read and check a topic. */
record Source(Brokers brokers, String topic, Placement placement, long pollTimeoutMs, boolean failOnDataLoss)
    implements Serializable {
  Source skippingLostData() {
    return new Source(brokers, topic, placement, pollTimeoutMs, false);
  }
}
