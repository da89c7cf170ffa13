package keyplace.spark;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.analysis.NoSuchFunctionException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A read-only catalog of Kafka topics that tells Spark how their keys are placed, so that a join or
 * GROUP BY on the key needs no shuffle. docs/spark.md describes its settings.
 */
public final class KafkaCatalog implements TableCatalog, FunctionCatalog {
  private static final Pattern TOPIC_SETTING = Pattern.compile("topic\\.(.+)\\.(scheme|encoding|columns|partitions|audited)");

  private final Map<String, Map<String, String>> settingsByTopic = new TreeMap<>();
  private final Map<String, CheckedOffsets> checkedOffsets = new ConcurrentHashMap<>();
  private String name;
  private Brokers brokers;

  /** Spark calls this, and then {@link #initialize}. */
  public KafkaCatalog() {}

  @Override
  public void initialize(String catalogName, CaseInsensitiveStringMap options) {
    name = catalogName;
    Map<String, String> clientSettings = new HashMap<>();
    options.asCaseSensitiveMap().forEach((setting, value) -> {
      Matcher topic = TOPIC_SETTING.matcher(setting);
      if (setting.startsWith("kafka.")) {
        clientSettings.put(setting.substring("kafka.".length()), value);
      } else if (topic.matches()) {
        settingsByTopic.computeIfAbsent(topic.group(1), unused -> new HashMap<>()).put(topic.group(2), value.strip());
      } else {
        throw new IllegalArgumentException("Catalog " + name + " has no setting " + setting
            + ": it takes kafka.*, and topic.NAME.scheme, .encoding, .columns, .partitions and .audited");
      }
    });
    if (!clientSettings.containsKey("bootstrap.servers")) {
      throw new IllegalArgumentException("Set spark.sql.catalog." + name + ".kafka.bootstrap.servers");
    }
    brokers = new Brokers(clientSettings);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    return settingsByTopic.keySet().stream()
        .filter(topic -> namespace.length == 0)
        .map(topic -> Identifier.of(namespace, topic))
        .toArray(Identifier[]::new);
  }

  @Override
  public Table loadTable(Identifier table) throws NoSuchTableException {
    Map<String, String> settings = settingsByTopic.get(table.name());
    if (settings == null || table.namespace().length > 0) {
      throw new NoSuchTableException(table);
    }
    try {
      return new TopicTable(table.name(), settings, brokers, checkedOffsets);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("spark.sql.catalog." + name + ".topic." + table.name() + ": " + e.getMessage(), e);
    }
  }

  @Override
  public Identifier[] listFunctions(String[] namespace) {
    return new Identifier[0];
  }

  @Override
  public UnboundFunction loadFunction(Identifier function) throws NoSuchFunctionException {
    return PartitionFunction.find(function.name()).orElseThrow(() -> new NoSuchFunctionException(function));
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 requires this form
  public Table createTable(Identifier table, StructType schema, Transform[] partitions, Map<String, String> properties) {
    throw readOnly();
  }

  @Override
  public Table alterTable(Identifier table, TableChange... changes) {
    throw readOnly();
  }

  @Override
  public boolean dropTable(Identifier table) {
    throw readOnly();
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw readOnly();
  }

  private UnsupportedOperationException readOnly() {
    return new UnsupportedOperationException("Catalog " + name + " is read-only");
  }
}
