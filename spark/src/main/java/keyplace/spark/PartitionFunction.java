package keyplace.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.functions.BoundFunction;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A placement as Spark's planner sees it. A join skips its shuffle if both sides have the same function. */
record PartitionFunction(Placement placement) implements UnboundFunction, ScalarFunction<Integer> {
  private static final Pattern NAME = Pattern.compile("(spark|java)/(text|bigendian|json):(.+)@([0-9]+)", Pattern.DOTALL);
  private static final String ICEBERG_FUNCTION = "org.apache.iceberg.spark.functions.BucketFunction";

  /** Names a function for each of the key's columns. Spark then asks the catalog to {@link #find} it. */
  static Transform[] transforms(Placement placement) {
    return Arrays.stream(placement.format.columns).map(Placement::quoted)
        .map(column -> placement.scheme == Placement.Scheme.ICEBERG
            ? Expressions.bucket(placement.count, column)
            : Expressions.apply(placement.notation(true), Expressions.column(column)))
        .toArray(Transform[]::new);
  }

  static Optional<UnboundFunction> find(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      return name.equals("bucket") ? Optional.of(iceberg()) : Optional.empty();
    }
    Placement.Scheme scheme = Placement.Scheme.valueOf(parts.group(1).toUpperCase(Locale.ROOT));
    KeyFormat format = new KeyFormat(KeyFormat.Encoding.valueOf(parts.group(2).toUpperCase(Locale.ROOT)), parts.group(3));
    return Optional.of(new PartitionFunction(new Placement(scheme, format, Integer.parseInt(parts.group(4)))));
  }

  /** Loads Iceberg's own function by name, so that the other schemes run without Iceberg. */
  static UnboundFunction iceberg() {
    try {
      ClassLoader loader = Thread.currentThread().getContextClassLoader();
      return (UnboundFunction) loader.loadClass(ICEBERG_FUNCTION).getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("The iceberg scheme needs iceberg-spark-runtime on Spark's class path", e);
    }
  }

  /** The columns' names tell two placements apart only where they are among the hashed bytes. */
  @Override
  public String canonicalName() {
    boolean hashesNames = placement.scheme == Placement.Scheme.JAVA && placement.format.encoding == KeyFormat.Encoding.JSON;
    return "keyplace." + placement.notation(hashesNames);
  }

  /** Spark calls this for a key of one column, if it is set to shuffle only the other side of a join. */
  @Override
  public Integer produceResult(InternalRow key) {
    try {
      int partition = placement.partitionOf(new Object[] {key.isNullAt(0) ? null : key.get(0, inputTypes()[0])});
      return partition == Placement.ANYWHERE ? null : partition;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public String name() {
    return placement.notation(true);
  }

  @Override
  public String description() {
    return "the Kafka partition of a key";
  }

  @Override
  public BoundFunction bind(StructType arguments) {
    return this;
  }

  @Override
  public DataType[] inputTypes() {
    return Arrays.stream(placement.format.columns).map(StructField::dataType).toArray(DataType[]::new);
  }

  @Override
  public DataType resultType() {
    return DataTypes.IntegerType;
  }
}
