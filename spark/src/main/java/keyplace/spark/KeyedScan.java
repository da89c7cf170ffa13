package keyplace.spark;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.HasPartitionKey;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.SupportsReportPartitioning;
import org.apache.spark.sql.connector.read.partitioning.KeyGroupedPartitioning;
import org.apache.spark.sql.connector.read.partitioning.Partitioning;
import org.apache.spark.sql.connector.read.partitioning.UnknownPartitioning;
import org.apache.spark.sql.types.StructType;

/**
 * Tells Spark that each task has all the rows of its keys, and reads only the partitions that a filter can match.
 * Null keys that were spread over the partitions are one key to GROUP BY, so one more task gathers them.
 */
final class KeyedScan extends TopicScan implements SupportsReportPartitioning {
  private final CheckedOffsets checked;
  private final List<Task> tasks = new ArrayList<>();

  /** The rows of one partition's keys, or of the null key if the partition is null. */
  private record Task(Integer partition, List<Range> ranges, int keyColumns) implements HasPartitionKey {
    @Override
    public InternalRow partitionKey() {
      return new GenericInternalRow(Collections.nCopies(keyColumns, partition).toArray());
    }
  }

  KeyedScan(Source source, List<Range> ranges, StructType columns, KeyFilter filter, CheckedOffsets checked) {
    super(source, ranges, columns);
    this.checked = checked;
    int keyColumns = source.placement().format.columns.length;
    filter.partitions().forEach(p -> tasks.add(new Task(p, List.of(ranges.get(p)), keyColumns)));
    if (source.placement().spreadsNullKeys() && filter.allowsNullKey()) {
      tasks.add(new Task(null, ranges, keyColumns));
    }
  }

  @Override
  public String description() {
    long read = tasks.stream().filter(task -> task.partition() != null).count();
    return source.placement() + ", " + read + " of " + ranges.size() + " partitions";
  }

  @Override
  public Partitioning outputPartitioning() {
    Transform[] transforms = PartitionFunction.transforms(source.placement());
    if (transforms.length > 1 && mayUseOneColumnAlone()) {
      return new UnknownPartitioning(tasks.size());
    }
    return new KeyGroupedPartitioning(transforms, tasks.size());
  }

  /**
   * Spark takes only functions of one column, so a key of several gives each of them its partition. That is sound
   * while Spark uses all of them or none. Spark 3 always does, and Spark 4 does unless one of these settings is on.
   */
  private static boolean mayUseOneColumnAlone() {
    SparkSession spark = SparkSession.active();
    return !spark.version().startsWith("3.") && !Stream.of("allowJoinKeysSubsetOfPartitionKeys", "shuffle")
        .map(setting -> spark.conf().getOption("spark.sql.sources.v2.bucketing." + setting + ".enabled"))
        .allMatch(value -> value.exists("false"::equalsIgnoreCase));
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return tasks.toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Readers(source, columns, checked.check(source, ranges));
  }

  private record Readers(Source source, StructType columns, Set<Integer> withNullKeys) implements PartitionReaderFactory {
    @Override
    public PartitionReader<InternalRow> createReader(InputPartition input) {
      Task task = (Task) input;
      if (task.partition() == null) {
        List<Range> ranges = task.ranges().stream().filter(range -> withNullKeys.contains(range.partition())).toList();
        return new RowReader(source, ranges, record -> record.key() == null, columns);
      }
      boolean gathered = source.placement().spreadsNullKeys() && withNullKeys.contains(task.partition());
      return new RowReader(source, task.ranges(), record -> record.key() != null || !gathered, columns);
    }
  }
}
