import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.DoubleDeserializer;
import org.apache.kafka.common.serialization.FloatDeserializer;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.ShortDeserializer;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** Spark, in local mode. The queries are in the Go tests. */
final class SparkReference {
  private final SparkSession spark =
      SparkSession.builder()
          .master("local[2]")
          .config("spark.driver.host", "127.0.0.1")
          .config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.ui.enabled", false)
          .config("spark.sql.ansi.enabled", true)
          .config("spark.sql.timeType.enabled", true)
          .config("spark.sql.legacy.timeParserPolicy", "CORRECTED")
          .config("spark.sql.shuffle.partitions", 2)
          .getOrCreate();

  private SparkReference() {
    spark.sparkContext().setLogLevel("WARN");
    deserializer("smallint", ShortDeserializer.class);
    deserializer("int", IntegerDeserializer.class);
    deserializer("bigint", LongDeserializer.class);
    deserializer("float", FloatDeserializer.class);
    deserializer("double", DoubleDeserializer.class);
  }

  public static void main(String[] args) throws IOException {
    SparkReference reference = new SparkReference();
    Server.serve(
        Map.of(
            "version", request -> reference.spark.version(),
            "keys", reference::keys,
            "sql", reference::sql,
            "rdd", reference::rdd,
            "recipe", reference::recipe));
  }

  /** Makes one of Kafka's deserializers the SQL function from_TYPE. */
  private <T> void deserializer(String type, Class<? extends Deserializer<T>> deserializer) {
    UDF1<byte[], T> read = key -> deserializer.getConstructor().newInstance().deserialize("", key);
    spark.udf().register("from_" + type, read, DataType.fromDDL(type));
  }

  /** Makes the keys the view keys(i, key). */
  private int keys(JsonNode request) throws IOException {
    List<Row> rows = new ArrayList<>();
    for (byte[] key : Server.keys(request)) {
      rows.add(RowFactory.create(rows.size(), key));
    }
    spark.createDataFrame(rows, StructType.fromDDL("i int, key binary")).createOrReplaceTempView("keys");
    return rows.size();
  }

  private List<List<Object>> sql(JsonNode request) {
    return spark.sql(request.get("sql").asText()).collectAsList().stream()
        .map(row -> IntStream.range(0, row.size()).mapToObj(row::get).toList())
        .toList();
  }

  /** Shuffles a query's (key, i) rows as an RDD, and returns (i, partition). */
  private List<List<Integer>> rdd(JsonNode request) {
    return spark.sql(request.get("sql").asText()).javaRDD()
        .mapToPair(row -> new Tuple2<>(row.get(0), row.getInt(1)))
        .partitionBy(new HashPartitioner(request.get("n").asInt()))
        .map(pair -> List.of(pair._2(), TaskContext.getPartitionId()))
        .collect();
  }

  private String recipe(JsonNode request) throws Exception {
    String table = request.get("table").asText();
    SparkRecipe.run(spark, request.get("brokers").asText(), request.get("topic").asText(), table);
    return table;
  }
}
