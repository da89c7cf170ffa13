package keyplace.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A topic as a table: the key's columns, and then those of Spark's Kafka source. */
final class TopicTable implements SupportsRead {
  private final String topic;
  private final Map<String, String> settings;
  private final Brokers brokers;
  private final Map<String, CheckedOffsets> checkedOffsets;
  private final Placement.Scheme scheme;
  private final KeyFormat format;
  private final Optional<Integer> count;
  private final Optional<CheckedOffsets.Audited> audited;
  private final StructType schema;

  TopicTable(String topic, Map<String, String> settings, Brokers brokers, Map<String, CheckedOffsets> checkedOffsets) {
    this.topic = topic;
    this.settings = settings;
    this.brokers = brokers;
    this.checkedOffsets = checkedOffsets;
    scheme = choose(Placement.Scheme.values(), "scheme", settings.getOrDefault("scheme", ""));
    KeyFormat.Encoding encoding = choose(KeyFormat.Encoding.values(), "encoding", settings.getOrDefault("encoding", "text"));
    format = new KeyFormat(encoding, settings.getOrDefault("columns", ""));
    if (scheme == Placement.Scheme.ICEBERG && format.columns.length > 1) {
      throw new IllegalArgumentException("iceberg takes one column");
    }
    count = Optional.ofNullable(settings.get("partitions")).map(TopicTable::parseCount);
    audited = Optional.ofNullable(settings.get("audited")).map(TopicTable::parseAudited);

    schema = new StructType(
        Stream.of(format.columns, RowReader.KAFKA_COLUMNS.fields()).flatMap(Arrays::stream).toArray(StructField[]::new));
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (String name : schema.fieldNames()) {
      if (!names.add(name)) {
        throw new IllegalArgumentException("the table would have two columns named " + name + ": give the key's another name");
      }
    }
  }

  private static <T> T choose(T[] choices, String setting, String value) {
    String names = Arrays.toString(choices).toLowerCase(Locale.ROOT);
    return Arrays.stream(choices).filter(choice -> choice.toString().equalsIgnoreCase(value)).findAny()
        .orElseThrow(() -> new IllegalArgumentException(setting + " is \"" + value + "\": choose from " + names));
  }

  private static int parseCount(String text) {
    if (!text.matches("[1-9][0-9]{0,8}")) {
      throw new IllegalArgumentException("partitions is \"" + text + "\", not a count");
    }
    return Integer.parseInt(text);
  }

  private static CheckedOffsets.Audited parseAudited(String json) {
    try {
      return new ObjectMapper().enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
          .readValue(json, CheckedOffsets.Audited.class);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("audited is not as `keyplace audit --spark-catalog` prints it", e);
    }
  }

  @Override
  public String name() {
    return topic;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 requires it
  public StructType schema() {
    return schema;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new Builder(options);
  }

  /** Returns what is known of this very topic, not an earlier one of its name, under this very placement. */
  private CheckedOffsets checked(Uuid topicId, Placement placement) {
    if (topicId == null || topicId.equals(Uuid.ZERO_UUID)) { // brokers before 2.8 have no ids
      return new CheckedOffsets();
    }
    String notation = "%s/%s:%s@%d".formatted(
        settings.get("scheme"), settings.getOrDefault("encoding", "text"), settings.get("columns"), placement.count);
    CheckedOffsets checked = checkedOffsets.computeIfAbsent(topicId + notation, unused -> new CheckedOffsets());
    audited.filter(audit -> topicId.toString().equals(audit.topicId()) && notation.equals(audit.placement()))
        .ifPresent(checked::add);
    return checked;
  }

  /** Learns what the query needs, and then asks the brokers what the topic holds. */
  private final class Builder implements SupportsPushDownV2Filters, SupportsPushDownRequiredColumns, SupportsPushDownLimit {
    private final CaseInsensitiveStringMap options;
    private List<Predicate> predicates = List.of();
    private StructType columns = schema;
    private boolean limited;

    Builder(CaseInsensitiveStringMap options) {
      this.options = options;
    }

    @Override
    public Predicate[] pushPredicates(Predicate[] filters) {
      predicates = List.of(filters);
      return filters;
    }

    @Override
    public Predicate[] pushedPredicates() {
      return new Predicate[0];
    }

    @Override
    public void pruneColumns(StructType required) {
      // Whole columns, though Spark may ask for a part of each header.
      columns = new StructType(Arrays.stream(required.fieldNames()).map(schema::apply).toArray(StructField[]::new));
    }

    @Override
    public boolean pushLimit(int limit) {
      limited = true;
      return false;
    }

    @Override
    public Scan build() {
      try (Admin admin = brokers.admin()) {
        TopicDescription described = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic);
        int partitions = described.partitions().size();
        Placement placement = new Placement(scheme, format, count.orElse(partitions));
        if (placement.count > partitions) {
          throw new IllegalArgumentException(placement + " needs more partitions than the " + partitions + " of " + topic);
        }
        ReadOptions read = new ReadOptions(options, admin, brokers.isolation(), described);
        Source source = new Source(brokers, topic, placement, read.pollTimeoutMs(), read.failOnDataLoss());
        // Without the key, or under a bare LIMIT, Spark has no use for the placement.
        if (limited || !List.of(columns.fields()).containsAll(List.of(format.columns))) {
          return new TopicScan(source, read.ranges(), columns);
        }
        KeyFilter filter = new KeyFilter(predicates, placement);
        return new KeyedScan(source, read.ranges(), columns, filter, checked(described.topicId(), placement));
      } catch (ExecutionException e) {
        throw new KafkaException("Cannot read topic " + topic + " at " + brokers.address() + ": " + e.getMessage(), e);
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      }
    }
  }
}
