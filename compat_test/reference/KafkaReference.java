import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.AppInfoParser;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;

/** The Java client and Kafka Streams. */
final class KafkaReference {
  private KafkaReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(
        Map.of(
            "version", request -> AppInfoParser.getVersion(),
            "produce", KafkaReference::produce,
            "murmur2", KafkaReference::murmur2,
            "join", KafkaReference::join));
  }

  /** Sends the keys with a default producer, and returns their partitions. */
  private static List<Integer> produce(JsonNode request) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", request.get("brokers").asText());
    byte[] value = new byte[request.get("valueBytes").asInt()];
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (byte[] key : Server.keys(request)) {
        sent.add(producer.send(new ProducerRecord<>(request.get("topic").asText(), key, value)));
      }
    }
    List<Integer> partitions = new ArrayList<>();
    for (Future<RecordMetadata> result : sent) {
      partitions.add(result.get().partition());
    }
    return partitions;
  }

  /** Places the keys as home-made Java partitioners do. */
  private static List<Map<String, Integer>> murmur2(JsonNode request) throws IOException {
    int n = request.get("n").asInt();
    return Server.keys(request).stream()
        .map(Utils::murmur2)
        .map(
            hash ->
                Map.of(
                    "hash", hash,
                    "mask", Utils.toPositive(hash) % n,
                    "abs", Math.abs(hash % n),
                    "unsigned", Integer.remainderUnsigned(hash, n)))
        .toList();
  }

  /** Joins two topics, and returns the number of matches once all their records are read. */
  private static int join(JsonNode request) throws InterruptedException, TimeoutException {
    CountDownLatch unread = new CountDownLatch(request.get("records").asInt());
    AtomicInteger matches = new AtomicInteger();
    StreamsBuilder builder = new StreamsBuilder();
    KStream<byte[], byte[]> left = builder.stream(request.get("left").asText());
    KStream<byte[], byte[]> right = builder.stream(request.get("right").asText());
    JoinWindows window = JoinWindows.ofTimeDifferenceWithNoGrace(Duration.ofHours(1));
    left.peek((key, value) -> unread.countDown())
        .join(right.peek((key, value) -> unread.countDown()), (a, b) -> a, window)
        .foreach((key, value) -> matches.incrementAndGet());

    Properties config = new Properties();
    config.put("bootstrap.servers", request.get("brokers").asText());
    config.put("application.id", "join-" + request.get("right").asText());
    config.put("dsl.store.suppliers.class", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers");
    config.put("default.key.serde", Serdes.ByteArraySerde.class);
    config.put("default.value.serde", Serdes.ByteArraySerde.class);
    config.put("state.dir", "streams");
    try (KafkaStreams streams = new KafkaStreams(builder.build(), config)) {
      streams.start();
      if (!unread.await(2, TimeUnit.MINUTES)) {
        throw new TimeoutException(unread.getCount() + " records were not read");
      }
    }
    return matches.get();
  }
}
