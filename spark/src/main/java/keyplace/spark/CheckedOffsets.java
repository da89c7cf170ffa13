package keyplace.spark;

import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Remembers which of a topic's records are known to be in their keys' partitions.
 *
 * <p>Checking while a query reads is not enough, because a query need not read everything. A filter on the key
 * reads one partition, a LIMIT stops after the first tasks, and a join skips a partition whose other side is empty.
 * Each would miss a misplaced record, and give too few rows. So what is not yet known is checked before it starts.
 */
final class CheckedOffsets {
  /** The setting that `keyplace audit` prints: the records below these offsets follow the placement. */
  record Audited(String placement, String topicId, long[] offsets, boolean nullKeys) {}

  /** For each partition, the starts and ends of its checked ranges. */
  private final Map<Integer, TreeMap<Long, Long>> checked = new HashMap<>();
  private final Set<Integer> withNullKeys = new HashSet<>();

  synchronized void add(Audited audited) {
    for (int p = 0; p < audited.offsets().length; p++) {
      add(new Range(p, Range.EARLIEST, audited.offsets()[p]), audited.nullKeys());
    }
  }

  private void add(Range range, boolean hasNullKey) {
    checkedIn(range.partition()).merge(range.from(), range.until(), Math::max);
    if (hasNullKey) {
      withNullKeys.add(range.partition());
    }
  }

  /** Checks what is unknown of the ranges in a Spark job, and returns the partitions that may have null keys. */
  synchronized Set<Integer> check(Source source, List<Range> ranges) {
    List<Range> unknown = ranges.stream().map(this::withoutCheckedStart).filter(range -> !range.isEmpty()).toList();
    if (!unknown.isEmpty()) {
      JavaSparkContext spark = JavaSparkContext.fromSparkContext(SparkContext.getOrCreate());
      List<Boolean> hasNullKey = spark.parallelize(unknown, unknown.size()).map(range -> read(source, range)).collect();
      for (int i = 0; i < unknown.size(); i++) {
        add(unknown.get(i), hasNullKey.get(i));
      }
    }
    return new HashSet<>(withNullKeys);
  }

  private Range withoutCheckedStart(Range range) {
    long from = range.from();
    for (Map.Entry<Long, Long> known : checkedIn(range.partition()).entrySet()) {
      if (known.getKey() <= from) {
        from = Math.max(from, known.getValue());
      }
    }
    return new Range(range.partition(), from, range.until());
  }

  private TreeMap<Long, Long> checkedIn(int partition) {
    return checked.computeIfAbsent(partition, unused -> new TreeMap<>());
  }

  /** Reads a range, which checks it, and reports whether it has a null key. Deleted records need no check. */
  private static boolean read(Source source, Range range) throws IOException {
    boolean hasNullKey = false;
    try (RangeReader reader = new RangeReader(source.skippingLostData(), range)) {
      while (reader.next()) {
        hasNullKey |= reader.record().key() == null;
      }
    }
    return hasNullKey;
  }
}
