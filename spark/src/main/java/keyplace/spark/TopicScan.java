package keyplace.spark;

import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.StructType;

/** Reads every partition in a task of its own, and tells Spark nothing of the placement. */
class TopicScan implements Scan, Batch {
  final Source source;
  final List<Range> ranges;
  final StructType columns;

  TopicScan(Source source, List<Range> ranges, StructType columns) {
    this.source = source;
    this.ranges = ranges;
    this.columns = columns;
  }

  @Override
  public StructType readSchema() {
    return columns;
  }

  @Override
  public String description() {
    return source.placement().toString();
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  /** Saying so keeps Spark from asking for the readers before it runs the query. */
  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.UNSUPPORTED;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return ranges.toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Readers(source, columns);
  }

  private record Readers(Source source, StructType columns) implements PartitionReaderFactory {
    @Override
    public PartitionReader<InternalRow> createReader(InputPartition range) {
      return new RowReader(source, List.of((Range) range), record -> true, columns);
    }
  }
}
