import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/** Spark with the catalog's jar, Iceberg and Spark's own Kafka source. A failed task is tried once more. */
final class CatalogReference {
  private static final Map<Integer, Integer> FETCHED = new ConcurrentHashMap<>();
  private static final AtomicInteger CRASHES = new AtomicInteger();

  private final SparkSession root =
      SparkSession.builder()
          .master("local[2,2]")
          .config("spark.driver.host", "127.0.0.1")
          .config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.ui.enabled", false)
          .getOrCreate();
  private final Map<String, SparkSession> sessions = new HashMap<>();

  /** What a query gave: its rows as JSON and its final plan, or the whole trace of its failure. */
  record Answer(List<String> rows, String plan, String failure, Map<Integer, Integer> fetched, int crashes) {}

  /** Counts the records that consumers fetch from each partition, if kafka.interceptor.classes names it. */
  public static final class Counter implements ConsumerInterceptor<byte[], byte[]> {
    @Override
    public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
      records.partitions().forEach(p -> FETCHED.merge(p.partition(), records.records(p).size(), Integer::sum));
      return records;
    }

    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
  }

  private CatalogReference() {
    root.sparkContext().setLogLevel("WARN");
  }

  public static void main(String[] args) throws IOException {
    CatalogReference reference = new CatalogReference();
    Server.serve(
        Map.of(
            "session", reference::session,
            "sql", request -> reference.answer(request, () -> SparkSession.active().sql(request.get("sql").asText())),
            "table", request -> reference.answer(request, () -> table(request)),
            "recipe", request -> reference.answer(request, () -> recipe(request))));
  }

  /** Starts a session, whose catalogs know nothing yet, with settings in the format of spark-defaults.conf. */
  private String session(JsonNode request) throws IOException {
    SparkSession spark = root.newSession();
    Properties settings = new Properties();
    settings.load(new StringReader(request.get("settings").asText()));
    settings.stringPropertyNames().forEach(name -> spark.conf().set(name, settings.getProperty(name)));
    UDF1<Long, Long> crashOnce = offset -> {
      if (offset == 20 && TaskContext.get().attemptNumber() == 0) {
        throw new IllegalStateException("crash " + CRASHES.incrementAndGet());
      }
      return offset;
    };
    spark.udf().register("crash_once", crashOnce, DataTypes.LongType);
    String id = String.valueOf(sessions.size());
    sessions.put(id, spark);
    return id;
  }

  /** Reads a catalog's table, or Spark's own source if none is named, with the DataFrame API. */
  private static Dataset<Row> table(JsonNode request) {
    DataFrameReader reader = SparkSession.active().read();
    request.get("options").properties().forEach(option -> reader.option(option.getKey(), option.getValue().asText()));
    Dataset<Row> table = request.has("table") ? reader.table(request.get("table").asText()) : reader.format("kafka").load();
    return table.selectExpr(Server.JSON.convertValue(request.get("columns"), String[].class));
  }

  private static Dataset<Row> recipe(JsonNode request) {
    return CatalogRecipe.run(
        SparkSession.active(), request.get("orders").asText(), request.get("payments").asText(), request.get("since").asLong());
  }

  private Answer answer(JsonNode request, Callable<Dataset<Row>> query) {
    SparkSession.setActiveSession(sessions.get(request.get("session").asText()));
    FETCHED.clear();
    CRASHES.set(0);
    try {
      Dataset<Row> result = query.call();
      List<String> rows = result.collectAsList().stream().map(Row::json).sorted().toList();
      return new Answer(rows, result.queryExecution().toString(), "", FETCHED, CRASHES.get());
    } catch (Exception e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      return new Answer(List.of(), "", trace.toString(), FETCHED, CRASHES.get());
    }
  }
}
