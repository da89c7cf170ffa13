package keyplace.spark;

import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.kafka.common.utils.Utils;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Says in which partition a key belongs, by its system's own hash. Keys with equal values always
 * belong in the same one: everything that Spark is told rests on that.
 */
final class Placement implements Serializable {
  enum Scheme { SPARK, JAVA, ICEBERG }

  /** A key's values, and the partition in which it belongs. */
  record Placed(Object[] values, int partition) {}

  /** The partition of a null key that the scheme does not hash. */
  static final int ANYWHERE = -1;

  private static final long serialVersionUID = 1;
  private static final int SPARK_SEED = 42;

  final Scheme scheme;
  final KeyFormat format;
  final int count;
  private final ScalarFunction<?> icebergBucket;

  Placement(Scheme scheme, KeyFormat format, int count) {
    this.scheme = scheme;
    this.format = format;
    this.count = count;
    StructType arguments = new StructType().add("count", DataTypes.IntegerType).add(format.columns[0]);
    icebergBucket = scheme == Scheme.ICEBERG ? (ScalarFunction<?>) PartitionFunction.iceberg().bind(arguments) : null;
  }

  boolean spreadsNullKeys() {
    return scheme != Scheme.SPARK;
  }

  Placed place(byte[] key) throws IOException {
    Object[] values = key == null ? new Object[format.columns.length] : format.decode(key);
    if (spreadsNullKeys() && allNull(values)) {
      if (key != null) {
        throw new IOException("its columns are null, which only a null key's may be under this scheme");
      }
      return new Placed(values, ANYWHERE);
    }
    return new Placed(values, switch (scheme) {
      case SPARK -> Math.floorMod(sparkHash(values), count);
      case JAVA -> Utils.toPositive(javaHash(key, values)) % count;
      case ICEBERG -> (Integer) icebergBucket.produceResult(new GenericInternalRow(new Object[] {count, values[0]}));
    });
  }

  /** Returns the partition of the key that has these values. */
  int partitionOf(Object[] values) throws IOException {
    return place(allNull(values) ? null : format.encode(values)).partition();
  }

  private static boolean allNull(Object[] values) {
    return values[0] == null && Arrays.stream(values).allMatch(Objects::isNull);
  }

  /** Java's producer hashes bytes, so it parts 007 from 7. Only one spelling of each value can be allowed. */
  private int javaHash(byte[] key, Object[] values) throws IOException {
    byte[] plain = format.encode(values);
    if (!Arrays.equals(key, plain)) {
      throw new IOException("java hashes bytes, and would place it apart from the equal key " + RangeReader.quote(plain)
          + ". Declare the key as one string column, with encoding=text");
    }
    return Utils.murmur2(key);
  }

  private int sparkHash(Object[] values) {
    int hash = SPARK_SEED;
    for (Object value : values) {
      if (value instanceof Long number) {
        hash = Murmur3_x86_32.hashLong(number, hash);
      } else if (value instanceof Number number) { // a smallint, int or date
        hash = Murmur3_x86_32.hashInt(number.intValue(), hash);
      } else if (value instanceof UTF8String text) {
        hash = sparkHash(text.getBytes(), hash);
      } else if (value instanceof byte[] bytes) {
        hash = sparkHash(bytes, hash);
      } else if (value instanceof Decimal decimal) {
        hash = decimal.precision() <= Decimal.MAX_LONG_DIGITS()
            ? Murmur3_x86_32.hashLong(decimal.toUnscaledLong(), hash)
            : sparkHash(decimal.toJavaBigDecimal().unscaledValue().toByteArray(), hash);
      }
    }
    return hash;
  }

  private static int sparkHash(byte[] bytes, int seed) {
    return Murmur3_x86_32.hashUnsafeBytes(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length, seed);
  }

  /** Returns the placement as the keyplace command takes it. */
  @Override
  public String toString() {
    return scheme == Scheme.JAVA ? "java@" + count : notation(format.encoding == KeyFormat.Encoding.JSON);
  }

  String notation(boolean withNames) {
    String columns = Arrays.stream(format.columns)
        .map(column -> (withNames ? quoted(column) + " " : "") + column.dataType().simpleString())
        .collect(Collectors.joining(","));
    return (scheme + "/" + format.encoding).toLowerCase(Locale.ROOT) + ":" + columns + "@" + count;
  }

  static String quoted(StructField column) {
    return "`" + column.name().replace("`", "``") + "`";
  }
}
