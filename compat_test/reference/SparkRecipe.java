import static org.apache.spark.sql.functions.col;

import java.util.concurrent.TimeoutException;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.apache.spark.sql.streaming.Trigger;

/** The recipe in docs/spark.md. */
final class SparkRecipe {
  private SparkRecipe() {}

  static void run(SparkSession spark, String brokers, String topic, String table)
      throws StreamingQueryException, TimeoutException {
    VoidFunction2<Dataset<Row>, Long> append =
        (batch, id) -> batch.write().bucketBy(8, "id").mode("append").saveAsTable(table);

    spark.readStream()
        .format("kafka")
        .option("kafka.bootstrap.servers", brokers)
        .option("subscribe", topic)
        .option("startingOffsets", "earliest")
        .load()
        .select(col("key").cast("string").cast("bigint").as("id"), col("value"))
        .writeStream()
        .option("checkpointLocation", "checkpoints/" + table)
        .trigger(Trigger.AvailableNow())
        .foreachBatch(append)
        .start()
        .awaitTermination();
  }
}
