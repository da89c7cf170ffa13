package keyplace.spark;

import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** Makes rows of the columns that a query needs, from the wanted records of some ranges. */
final class RowReader implements PartitionReader<InternalRow> {
  /** The columns of Spark's Kafka source. */
  static final StructType KAFKA_COLUMNS = StructType.fromDDL("key binary, value binary, topic string, partition int,"
      + " offset bigint, timestamp timestamp_ltz, timestampType int, headers array<struct<key: string, value: binary>>");

  private final Source source;
  private final Iterator<Range> ranges;
  private final Predicate<ConsumerRecord<byte[], byte[]>> wanted;
  private final List<Supplier<Object>> columns;
  private RangeReader reader;

  RowReader(Source source, List<Range> ranges, Predicate<ConsumerRecord<byte[], byte[]>> wanted, StructType schema) {
    this.source = source;
    this.ranges = ranges.stream().filter(range -> !range.isEmpty()).iterator();
    this.wanted = wanted;
    columns = Arrays.stream(schema.fields()).map(this::column).toList();
  }

  private Supplier<Object> column(StructField column) {
    UTF8String topic = UTF8String.fromString(source.topic());
    int keyIndex = List.of(source.placement().format.columns).indexOf(column);
    return switch (column.name()) {
      case "key" -> () -> reader.record().key();
      case "value" -> () -> reader.record().value();
      case "topic" -> () -> topic;
      case "partition" -> () -> reader.record().partition();
      case "offset" -> () -> reader.record().offset();
      case "timestamp" -> () -> TimeUnit.MILLISECONDS.toMicros(reader.record().timestamp());
      case "timestampType" -> () -> reader.record().timestampType().id;
      case "headers" -> () -> headers(reader.record().headers().toArray());
      default -> () -> reader.keyValues()[keyIndex];
    };
  }

  private static ArrayData headers(Header[] headers) {
    Object[] rows = Arrays.stream(headers)
        .map(header -> new GenericInternalRow(new Object[] {UTF8String.fromString(header.key()), header.value()}))
        .toArray();
    return rows.length == 0 ? null : new GenericArrayData(rows);
  }

  @Override
  public boolean next() throws IOException {
    while (reader != null || ranges.hasNext()) {
      if (reader == null) {
        reader = new RangeReader(source, ranges.next());
      }
      if (!reader.next()) {
        close();
      } else if (wanted.test(reader.record())) {
        return true;
      }
    }
    return false;
  }

  @Override
  public InternalRow get() {
    Object[] values = new Object[columns.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = columns.get(i).get();
    }
    return new GenericInternalRow(values);
  }

  @Override
  public void close() {
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }
}
