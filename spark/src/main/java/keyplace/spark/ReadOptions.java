package keyplace.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.function.IntFunction;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of Spark's Kafka source for a batch query, and the offsets that they select. */
final class ReadOptions {
  private static final long LATEST = -1;
  private static final List<String> NAMES = List.of(
      "startingOffsets", "startingTimestamp", "startingOffsetsByTimestamp", "startingOffsetsByTimestampStrategy",
      "endingOffsets", "endingTimestamp", "endingOffsetsByTimestamp",
      "failOnDataLoss", "includeHeaders", "kafkaConsumer.pollTimeoutMs");

  private final CaseInsensitiveStringMap options;
  private final Admin admin;
  private final IsolationLevel isolation;
  private final String topic;
  private final int partitions;

  ReadOptions(CaseInsensitiveStringMap options, Admin admin, IsolationLevel isolation, TopicDescription topic) {
    for (String option : options.asCaseSensitiveMap().keySet()) {
      if (NAMES.stream().noneMatch(option::equalsIgnoreCase)) {
        throw new IllegalArgumentException("Unknown option " + option + ": set kafka.* on the catalog, and choose from " + NAMES);
      }
    }
    this.options = options;
    this.admin = admin;
    this.isolation = isolation;
    this.topic = topic.name();
    partitions = topic.partitions().size();
  }

  boolean failOnDataLoss() {
    return options.getBoolean("failOnDataLoss", true);
  }

  long pollTimeoutMs() {
    return options.getLong("kafkaConsumer.pollTimeoutMs", 120_000);
  }

  /** Returns a range for each partition. Their ends are fixed here, so that a retried task reads the same records. */
  List<Range> ranges() throws ExecutionException, InterruptedException {
    long[] from = limits("starting", "earliest", Range.EARLIEST);
    long[] until = limits("ending", "latest", LATEST);
    long[] ends = listOffsets(p -> OffsetSpec.latest());
    List<Range> ranges = new ArrayList<>();
    for (int p = 0; p < partitions; p++) {
      if (from[p] == LATEST && !"latest".equalsIgnoreCase(options.get("startingOffsetsByTimestampStrategy"))) {
        throw new IllegalArgumentException(topic + "-" + p + " has no record at or after the starting timestamp:"
            + " set startingOffsetsByTimestampStrategy to latest to read nothing from it");
      }
      long last = Math.max(from[p], until[p]);
      if (last > ends[p] && failOnDataLoss()) {
        throw new IllegalArgumentException(topic + "-" + p + " ends at offset " + ends[p] + ", before " + last);
      }
      if (until[p] != LATEST && from[p] > until[p]) {
        throw new IllegalArgumentException(topic + "-" + p + " would start at offset " + from[p] + ", and end at " + until[p]);
      }
      ranges.add(new Range(p, upTo(ends[p], from[p]), upTo(ends[p], until[p])));
    }
    return ranges;
  }

  private static long upTo(long end, long offset) {
    return offset == LATEST ? end : Math.min(offset, end);
  }

  /** Returns the offsets for the starting or ending side. A timestamp that no record reaches gives LATEST. */
  private long[] limits(String side, String unboundedName, long unbounded) throws ExecutionException, InterruptedException {
    if (options.containsKey(side + "Timestamp")) {
      long timestamp = timestamp(side + "Timestamp", options.get(side + "Timestamp"));
      return listOffsets(p -> OffsetSpec.forTimestamp(timestamp));
    }
    if (options.containsKey(side + "OffsetsByTimestamp")) {
      long[] timestamps = byPartition(side + "OffsetsByTimestamp", number -> number >= 0);
      return listOffsets(p -> OffsetSpec.forTimestamp(timestamps[p]));
    }
    if (options.getOrDefault(side + "Offsets", unboundedName).strip().equalsIgnoreCase(unboundedName)) {
      return LongStream.generate(() -> unbounded).limit(partitions).toArray();
    }
    return byPartition(side + "Offsets", number -> number >= 0 || number == unbounded);
  }

  private static long timestamp(String option, String text) {
    if (!text.strip().matches("[0-9]{1,18}")) {
      throw new IllegalArgumentException(option + " takes milliseconds since 1970, not " + text);
    }
    return Long.parseLong(text.strip());
  }

  private long[] byPartition(String option, LongPredicate valid) {
    String usage = option + " needs a number for each of " + partitions + " partitions,"
        + " as in {\"" + topic + "\":{\"0\":23,\"1\":42}}";
    JsonNode given;
    try {
      given = new ObjectMapper().readTree(options.get(option)).path(topic);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(usage, e);
    }
    long[] numbers = new long[partitions];
    for (int p = 0; p < partitions; p++) {
      JsonNode number = given.path(String.valueOf(p));
      if (given.size() != partitions || !(number.isInt() || number.isLong()) || !valid.test(number.asLong())) {
        throw new IllegalArgumentException(usage);
      }
      numbers[p] = number.asLong();
    }
    return numbers;
  }

  private long[] listOffsets(IntFunction<OffsetSpec> spec) throws ExecutionException, InterruptedException {
    Map<TopicPartition, OffsetSpec> request =
        IntStream.range(0, partitions).boxed().collect(Collectors.toMap(p -> new TopicPartition(topic, p), spec::apply));
    long[] offsets = new long[partitions];
    admin.listOffsets(request, new ListOffsetsOptions(isolation)).all().get()
        .forEach((partition, found) -> offsets[partition.partition()] = found.offset());
    return offsets;
  }
}
