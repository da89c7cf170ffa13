package keyplace.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Opens Kafka clients. Its settings may hold credentials, so it is not a record, which would print them. */
final class Brokers implements Serializable {
  private static final long serialVersionUID = 1;

  private final HashMap<String, Object> settings;

  Brokers(Map<String, String> settings) {
    this.settings = new HashMap<>(settings);
  }

  String address() {
    return settings.get("bootstrap.servers").toString();
  }

  IsolationLevel isolation() {
    boolean committed = "read_committed".equals(settings.getOrDefault("isolation.level", "").toString().strip());
    return committed ? IsolationLevel.READ_COMMITTED : IsolationLevel.READ_UNCOMMITTED;
  }

  Admin admin() {
    try {
      return Admin.create(settings);
    } catch (KafkaException e) {
      // Kafka's JAAS parser quotes the word at which it fails, which may be a password.
      for (Throwable cause = e; cause != null; cause = cause.getCause()) {
        if (Arrays.stream(cause.getStackTrace()).anyMatch(frame -> frame.getClassName().endsWith(".JaasConfig"))) {
          throw new IllegalArgumentException("kafka.sasl.jaas.config cannot be parsed: check its quotes and its final semicolon");
        }
      }
      throw e;
    }
  }

  Consumer<byte[], byte[]> consumer(boolean failOnDataLoss) {
    Map<String, Object> config = new HashMap<>(settings);
    config.putIfAbsent("max.poll.records", 10_000);
    config.putIfAbsent("receive.buffer.bytes", -1); // the system's, which grows as needed
    config.putIfAbsent("fetch.max.wait.ms", 10); // closing waits for the fetch beyond the last record
    config.put("enable.auto.commit", false);
    config.put("allow.auto.create.topics", false);
    config.put("auto.offset.reset", failOnDataLoss ? "none" : "earliest");
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }
}
