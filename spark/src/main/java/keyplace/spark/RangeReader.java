package keyplace.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;

/** Reads a range of offsets, and fails on a record that is not in its key's partition. */
final class RangeReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(500);

  private final Source source;
  private final Range range;
  private final TopicPartition partition;
  private final Consumer<byte[], byte[]> consumer;
  private Iterator<ConsumerRecord<byte[], byte[]>> polled = Collections.emptyIterator();
  private long nextOffset;
  private ConsumerRecord<byte[], byte[]> record;
  private Object[] keyValues;

  RangeReader(Source source, Range range) {
    this.source = source;
    this.range = range;
    partition = new TopicPartition(source.topic(), range.partition());
    nextOffset = range.from();
    consumer = source.brokers().consumer(source.failOnDataLoss());
    consumer.assign(List.of(partition));
    if (range.from() == Range.EARLIEST) {
      consumer.seekToBeginning(List.of(partition));
    } else {
      consumer.seek(partition, range.from());
    }
  }

  /** Moves to the next record, and reports whether there was one. */
  boolean next() throws IOException {
    do {
      if (!polled.hasNext() && !poll()) {
        return false;
      }
      record = polled.next();
    } while (record.offset() < nextOffset || record.offset() >= range.until()); // a reset offset may go back
    nextOffset = record.offset() + 1;

    Placement.Placed placed;
    try {
      placed = source.placement().place(record.key());
    } catch (JsonProcessingException e) {
      throw badKey("cannot be placed: " + e.getOriginalMessage());
    } catch (IOException e) {
      throw badKey("cannot be placed: " + e.getMessage());
    }
    if (placed.partition() != Placement.ANYWHERE && placed.partition() != range.partition()) {
      throw badKey("belongs in partition " + placed.partition() + " under " + source.placement());
    }
    keyValues = placed.values();
    return true;
  }

  ConsumerRecord<byte[], byte[]> record() {
    return record;
  }

  Object[] keyValues() {
    return keyValues;
  }

  /** Fetches more records. Only the position tells the end: the last offsets may be aborted, compacted or markers. */
  private boolean poll() throws IOException {
    long waitingSince = System.nanoTime();
    for (long position = consumer.position(partition); position < range.until(); ) {
      try {
        polled = consumer.poll(POLL).records(partition).iterator();
      } catch (OffsetOutOfRangeException e) {
        throw new IOException(partition + " no longer has offset " + position + ": failOnDataLoss=false reads the rest", e);
      }
      if (polled.hasNext()) {
        return true;
      }
      if (consumer.position(partition) != position) {
        position = consumer.position(partition);
        waitingSince = System.nanoTime();
      } else if (Duration.ofNanos(System.nanoTime() - waitingSince).toMillis() > source.pollTimeoutMs()) {
        throw new IOException(partition + " gave nothing at offset " + position + " for " + source.pollTimeoutMs() + " ms");
      }
    }
    return false;
  }

  private IOException badKey(String fault) {
    return new IOException("The key " + quote(record.key()) + " at offset " + record.offset() + " of " + partition + " " + fault
        + ". To find how the topic was written, run: keyplace audit -b " + shellWord(source.brokers().address())
        + " -t " + source.topic() + " --expect " + shellWord(source.placement().toString()));
  }

  private static String shellWord(String text) {
    return text.matches("[\\w.,:/@-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }

  /** Shows the start of a key, with escapes for what is not printable ASCII. */
  static String quote(byte[] key) {
    final int most = 64;
    if (key == null) {
      return "null";
    }
    return "\"" + Bytes.wrap(Arrays.copyOf(key, Math.min(key.length, most))) + (key.length > most ? "\"..." : "\"");
  }

  @Override
  public void close() {
    consumer.close();
  }
}
