package keyplace.spark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.StructField;

/** Finds the partitions in which a query's filters can match. Spark still applies the filters itself. */
record KeyFilter(List<Predicate> predicates, Placement placement) {
  /** Beyond this many combinations of values, nearly every partition would be read anyway. */
  private static final int MAX_KEYS = 100_000;

  boolean allowsNullKey() {
    return Arrays.stream(placement.format.columns).noneMatch(column -> values(column).isPresent()
        || predicates.stream().anyMatch(p -> p.name().equals("IS_NOT_NULL") && refersTo(p.children()[0], column)));
  }

  IntStream partitions() {
    IntStream all = IntStream.range(0, placement.count);
    List<List<Object>> keys = List.of(List.of());
    for (StructField column : placement.format.columns) {
      Optional<List<Object>> values = values(column);
      if (values.isEmpty() || (long) keys.size() * values.get().size() > MAX_KEYS) {
        return all;
      }
      keys = keys.stream().flatMap(key -> values.get().stream().map(value -> append(key, value))).toList();
    }
    IntStream.Builder partitions = IntStream.builder();
    for (List<Object> key : keys) {
      try {
        partitions.add(placement.partitionOf(key.toArray()));
      } catch (IOException e) { // such as a value too long to parse
        return all;
      }
    }
    return partitions.build().distinct().sorted();
  }

  private static List<Object> append(List<Object> key, Object value) {
    return Stream.concat(key.stream(), Stream.of(value)).toList();
  }

  /** Returns the values to which a filter limits a column, if one does. */
  private Optional<List<Object>> values(StructField column) {
    return predicates.stream().flatMap(predicate -> values(predicate, column).stream()).findFirst();
  }

  private static Optional<List<Object>> values(Predicate predicate, StructField column) {
    List<Expression> operands = new ArrayList<>(List.of(predicate.children()));
    if (predicate.name().equals("=") && refersTo(operands.get(1), column)) {
      Collections.reverse(operands);
    }
    if (!Set.of("=", "IN").contains(predicate.name()) || !refersTo(operands.get(0), column)) {
      return Optional.empty();
    }
    List<Object> values = new ArrayList<>();
    for (Expression operand : operands.subList(1, operands.size())) {
      // A string with a collation is another type, and equals keys in any partition.
      if (!(operand instanceof Literal<?> literal) || !literal.dataType().equals(column.dataType())) {
        return Optional.empty();
      }
      if (literal.value() != null) {
        values.add(literal.value());
      }
    }
    return Optional.of(values);
  }

  private static boolean refersTo(Expression expression, StructField column) {
    return expression instanceof NamedReference reference && List.of(reference.fieldNames()).equals(List.of(column.name()));
  }
}
