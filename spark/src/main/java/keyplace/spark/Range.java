package keyplace.spark;

import org.apache.spark.sql.connector.read.InputPartition;

/** The offsets of a partition from one up to, but without, another. */
record Range(int partition, long from, long until) implements InputPartition {
  /** As a start, the first offset that the partition still has when it is read. It is less than any offset. */
  static final long EARLIEST = -2;

  boolean isEmpty() {
    return Math.max(from, 0) >= until;
  }
}
