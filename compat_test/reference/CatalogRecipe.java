import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The Java query in docs/spark.md. */
final class CatalogRecipe {
  private CatalogRecipe() {}

  static Dataset<Row> run(SparkSession spark, String orders, String payments, long since) {
    Dataset<Row> recent = spark.read().option("startingTimestamp", since).table(orders);
    Dataset<Row> paid = recent.join(spark.table(payments), "id").groupBy("id").count();
    return paid;
  }
}
