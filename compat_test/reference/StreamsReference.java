import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.AppInfoParser;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.TopologyDescription;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/**
 * A Kafka Streams application with each kind of store that adds to its keys. It counts the left topic's
 * records by hour and by session, and outer-joins them to the right topic's. Keys and values are strings.
 */
final class StreamsReference {
  /** The size of a window, the gap that ends a session, the reach of the join, and the grace of all three. */
  private static final Duration HOUR = Duration.ofHours(1);

  /** What one run read and emitted. Counts are by "key@start", in milliseconds; a joined pair is "left+right". */
  record Results(
      AtomicInteger read,
      Map<String, Long> windowCounts,
      Map<String, Long> closedWindowCounts,
      Map<String, Long> sessionCounts,
      Map<String, List<String>> joined,
      Map<String, String> changelogs) {
    Results() {
      this(new AtomicInteger(), new TreeMap<>(), new TreeMap<>(), new TreeMap<>(), new TreeMap<>(), new TreeMap<>());
    }
  }

  private StreamsReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(Map.of("version", request -> AppInfoParser.getVersion(), "run", StreamsReference::run));
  }

  /** Runs until it has read the request's number of records. It then commits, and leaves its group. */
  private static Results run(JsonNode request) throws Exception {
    String id = request.get("id").asText();
    int records = request.get("records").asInt();
    Results results = new Results();
    CompletableFuture<Void> done = new CompletableFuture<>();
    Topology topology =
        topology(
            request,
            results,
            () -> {
              if (results.read().incrementAndGet() == records) {
                done.complete(null);
              }
            });
    storeNames(topology).forEach(store -> results.changelogs().put(store, id + "-" + store + "-changelog"));

    KafkaStreams streams = new KafkaStreams(topology, config(request.get("brokers").asText(), id));
    streams.setUncaughtExceptionHandler(
        cause -> {
          done.completeExceptionally(cause);
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    try {
      streams.start();
      done.get(2, TimeUnit.MINUTES);
    } catch (TimeoutException e) {
      throw new TimeoutException("read " + results.read() + " of " + records + " records");
    } finally {
      streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }
    return results;
  }

  private static Topology topology(JsonNode request, Results results, Runnable onRead) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> left = builder.<String, String>stream(request.get("left").asText()).peek((k, v) -> onRead.run());
    KStream<String, String> right = builder.<String, String>stream(request.get("right").asText()).peek((k, v) -> onRead.run());

    KGroupedStream<String, String> byKey = left.groupByKey(Grouped.with(Serdes.String(), Serdes.String()));
    KTable<Windowed<String>, Long> windows =
        byKey.windowedBy(TimeWindows.ofSizeAndGrace(HOUR, HOUR)).count(Materialized.as("windows"));
    windows
        .toStream()
        .peek((window, count) -> note(results.windowCounts(), window, count))
        .to(
            request.get("windowOutput").asText(),
            Produced.keySerde(WindowedSerdes.timeWindowedSerdeFrom(String.class, HOUR.toMillis())));
    windows
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()).withName("suppressed"))
        .toStream()
        .foreach((window, count) -> note(results.closedWindowCounts(), window, count));

    byKey
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(HOUR, HOUR))
        .count(Materialized.as("sessions"))
        .toStream()
        .peek((session, count) -> note(results.sessionCounts(), session, count))
        .to(request.get("sessionOutput").asText(), Produced.keySerde(WindowedSerdes.sessionWindowedSerdeFrom(String.class)));

    left.outerJoin(right, (l, r) -> l + "+" + r, JoinWindows.ofTimeDifferenceAndGrace(HOUR, HOUR), StreamJoined.as("pairs"))
        .foreach((key, pair) -> results.joined().computeIfAbsent(key, k -> new ArrayList<>()).add(pair));
    return builder.build();
  }

  /** Keeps a window's latest count. A null count removes a session that was merged into another. */
  private static void note(Map<String, Long> counts, Windowed<String> window, Long count) {
    counts.compute(window.key() + "@" + window.window().start(), (name, earlier) -> count);
  }

  private static List<String> storeNames(Topology topology) {
    return topology.describe().subtopologies().stream()
        .flatMap(subtopology -> subtopology.nodes().stream())
        .filter(TopologyDescription.Processor.class::isInstance)
        .flatMap(node -> ((TopologyDescription.Processor) node).stores().stream())
        .toList();
  }

  private static Properties config(String brokers, String id) throws IOException {
    Properties config = new Properties();
    config.put("bootstrap.servers", brokers);
    config.put("application.id", id);
    config.put("default.key.serde", Serdes.StringSerde.class);
    config.put("default.value.serde", Serdes.StringSerde.class);
    // With no state on disk, a run knows only what its changelogs hold.
    config.put("state.dir", Files.createTempDirectory(Path.of("."), "state").toString());
    // Every result comes out as soon as it can, not when a cache is flushed or a timer fires.
    config.put("statestore.cache.max.bytes", 0);
    config.put("__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", 0L);
    // Records with fixed times grow old, and the broker must keep them.
    config.put("windowstore.changelog.additional.retention.ms", Duration.ofDays(100 * 365).toMillis());
    return config;
  }
}
