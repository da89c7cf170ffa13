import com.fasterxml.jackson.databind.JsonNode;
import io.debezium.data.Envelope;
import io.debezium.transforms.partitions.PartitionRouting;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.MurmurHash2;
import org.apache.commons.codec.digest.MurmurHash3;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.pinot.segment.spi.partition.PartitionFunction;
import org.apache.pinot.segment.spi.partition.PartitionFunctionFactory;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.cloud.stream.binder.PartitionHandler;
import org.springframework.cloud.stream.binder.ProducerProperties;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.messaging.support.MessageBuilder;

/**
 * The partitioners of Spring Cloud Stream, Debezium, Event Hubs, Flink and Pinot, and home-made ones.
 * A request has keys, their "type" and the count "n". The answer is a partition for each key.
 */
final class PartitionersReference {
  /** Answers that are not partitions, as the vectors record them. */
  private static final int SPREAD = -1;
  private static final int REJECTED = -2;

  private interface Partitioner {
    int partition(Object key) throws ReflectiveOperationException;
  }

  private PartitionersReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(
        Map.of(
            "version", request -> version(request.get("jar").asText()),
            "spring", PartitionersReference::spring,
            "debezium", PartitionersReference::debezium,
            "event-hubs", PartitionersReference::eventHubs,
            "flink", PartitionersReference::flink,
            "pinot", PartitionersReference::pinot,
            "home-made", PartitionersReference::homeMade));
  }

  /** Reads the version from the jar's name, because not every manifest has it. */
  private static String version(String jar) {
    return System.getProperty("java.class.path").replaceFirst(".*\\b" + jar + "-(\\d[\\w.]*)\\.jar.*", "$1");
  }

  private static List<Integer> spring(JsonNode request) throws Exception {
    ProducerProperties properties = new ProducerProperties();
    properties.setPartitionCount(request.get("n").asInt());
    properties.setPartitionKeyExpression(new SpelExpressionParser().parseExpression("headers['key']"));
    var handler = new PartitionHandler(new StandardEvaluationContext(), properties, new DefaultListableBeanFactory());
    return place(request, key -> handler.determinePartition(MessageBuilder.withPayload("v").setHeader("key", key).build()));
  }

  /** Routes the change event of an insert, whose row is the key's one value or its fields. */
  private static List<Integer> debezium(JsonNode request) throws Exception {
    JsonNode type = request.get("type");
    SchemaBuilder row = SchemaBuilder.struct().optional();
    if (type.isObject()) {
      type.properties().forEach(field -> row.field(field.getKey(), connectSchema(field.getValue().asText())));
    } else {
      row.field("id", connectSchema(type.asText()));
    }
    Schema rowSchema = row.build();
    Schema source = SchemaBuilder.struct().build();
    Envelope envelope = Envelope.defineSchema().withName("shop.users.Envelope").withRecord(rowSchema).withSource(source).build();
    String paths = row.fields().stream().map(field -> "change." + field.name()).collect(Collectors.joining(","));

    try (var routing = new PartitionRouting<SourceRecord>()) {
      routing.configure(
          Map.of(
              "partition.payload.fields", paths,
              "partition.topic.num", request.get("n").asInt(),
              "partition.hash.function", request.get("function").asText()));
      return place(
          request,
          key -> {
            Struct after = new Struct(rowSchema);
            rowSchema.fields().forEach(f -> after.put(f, key instanceof Map<?, ?> fields ? fields.get(f.name()) : key));
            Struct event = envelope.create(after, new Struct(source), Instant.EPOCH);
            SourceRecord record = new SourceRecord(Map.of(), Map.of(), "t", envelope.schema(), event);
            Integer partition = routing.apply(record).kafkaPartition();
            return partition == null ? SPREAD : partition;
          });
    }
  }

  private static Schema connectSchema(String type) {
    return switch (type) {
      case "int" -> Schema.OPTIONAL_INT32_SCHEMA;
      case "bigint" -> Schema.OPTIONAL_INT64_SCHEMA;
      default -> Schema.OPTIONAL_STRING_SCHEMA;
    };
  }

  /** Asks the buffered producer's resolver, which is not public. */
  private static List<Integer> eventHubs(JsonNode request) throws Exception {
    Class<?> type = Class.forName("com.azure.messaging.eventhubs.PartitionResolver");
    Constructor<?> constructor = type.getDeclaredConstructor();
    Method assign = type.getDeclaredMethod("assignForPartitionKey", String.class, String[].class);
    constructor.setAccessible(true);
    assign.setAccessible(true);
    Object resolver = constructor.newInstance();
    String[] ids = IntStream.range(0, request.get("n").asInt()).mapToObj(Integer::toString).toArray(String[]::new);
    return place(request, key -> Integer.parseInt((String) assign.invoke(resolver, key, ids)));
  }

  private static List<Integer> flink(JsonNode request) throws Exception {
    int n = request.get("n").asInt();
    return place(
        request,
        key -> {
          int given = request.get("maxParallelism").asInt();
          int max = given > 0 ? given : KeyGroupRangeAssignment.computeDefaultMaxParallelism(n);
          KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(max, n, 0); // a subtask's start, which checks n
          return KeyGroupRangeAssignment.assignKeyToParallelOperator(key, max, n);
        });
  }

  private static List<Integer> pinot(JsonNode request) throws Exception {
    PartitionFunction function =
        PartitionFunctionFactory.getPartitionFunction(
            request.get("function").asText(), request.get("n").asInt(), Map.of("seed", request.path("seed").asText()));
    return place(request, key -> function.getPartition((String) key));
  }

  /** Takes the JDK's hashCode or a murmur of Commons Codec, and applies a sign rule. */
  private static List<Integer> homeMade(JsonNode request) throws Exception {
    int n = request.get("n").asInt();
    int seed = request.path("seed").asInt();
    return place(
        request,
        key -> {
          int hash =
              switch (request.get("hash").asText()) {
                case "murmur2" -> MurmurHash2.hash32((byte[]) key, ((byte[]) key).length, seed);
                case "murmur3" -> MurmurHash3.hash32x86((byte[]) key, 0, ((byte[]) key).length, seed);
                default -> key.hashCode();
              };
          return switch (request.get("sign").asText()) {
            case "mask" -> (hash & Integer.MAX_VALUE) % n;
            case "abs" -> Math.abs(hash % n);
            default -> Integer.remainderUnsigned(hash, n);
          };
        });
  }

  private static List<Integer> place(JsonNode request, Partitioner partitioner) throws Exception {
    List<Integer> partitions = new ArrayList<>();
    for (byte[] key : Server.keys(request)) {
      Object value = key == null ? null : decode(key, request.get("type"));
      try {
        partitions.add(partitioner.partition(value));
      } catch (IllegalArgumentException | NullPointerException refusal) {
        partitions.add(REJECTED);
      }
    }
    return partitions;
  }

  /** The type is a name, or for a JSON key an object that has a name for each field. */
  private static Object decode(byte[] key, JsonNode type) throws IOException {
    if (!type.isObject()) {
      return type.asText().equals("binary") ? key : parse(new String(key, StandardCharsets.UTF_8), type.asText());
    }
    Map<String, Object> fields = new HashMap<>();
    for (var field : Server.JSON.readTree(key).properties()) {
      if (!field.getValue().isNull()) {
        fields.put(field.getKey(), parse(field.getValue().asText(), type.get(field.getKey()).asText()));
      }
    }
    return fields;
  }

  private static Object parse(String text, String type) {
    return switch (type) {
      case "int" -> Integer.valueOf(text);
      case "bigint" -> Long.valueOf(text);
      default -> text;
    };
  }
}
