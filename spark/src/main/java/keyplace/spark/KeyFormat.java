package keyplace.spark;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;

/** Turns a key's bytes into the values of its columns, as Spark holds them, and back. */
final class KeyFormat implements Serializable {
  enum Encoding { TEXT, BIGENDIAN, JSON }

  private static final long serialVersionUID = 1;
  private static final int MAX_PARSED_KEY = 64 << 10;
  private static final List<DataType> INTEGERS = List.of(DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);
  private static final ObjectMapper JSON = new ObjectMapper().enable(
      DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS,
      DeserializationFeature.FAIL_ON_TRAILING_TOKENS,
      DeserializationFeature.FAIL_ON_READING_DUP_TREE_KEY);

  final Encoding encoding;
  final StructField[] columns;
  private final Cast[] fromText;
  private final Cast[] toText;

  KeyFormat(Encoding encoding, String ddl) {
    this.encoding = encoding;
    columns = parseColumns(ddl);
    if (encoding != Encoding.JSON && columns.length > 1) {
      throw new IllegalArgumentException("several columns need encoding=json");
    }
    if (encoding == Encoding.BIGENDIAN && !INTEGERS.contains(columns[0].dataType())) {
      throw new IllegalArgumentException("a bigendian key is a smallint, int or bigint");
    }
    fromText = Arrays.stream(columns).map(column -> cast(DataTypes.StringType, column.dataType())).toArray(Cast[]::new);
    toText = Arrays.stream(columns).map(column -> cast(column.dataType(), DataTypes.StringType)).toArray(Cast[]::new);
  }

  private static StructField[] parseColumns(String ddl) {
    StructField[] declared;
    try {
      declared = StructType.fromDDL(ddl).fields();
    } catch (Exception e) { // Scala declares none of them
      throw new IllegalArgumentException("columns takes names and types, as in \"id bigint\", not \"" + ddl + "\"", e);
    }
    for (StructField column : declared) {
      DataType type = column.dataType();
      // Equal values must hash alike, which collated and padded strings, and floats, do not.
      if (!isBytes(type) && !isNumber(type) && !type.equals(DataTypes.DateType)) {
        throw new IllegalArgumentException("column " + column.name() + " is " + type.simpleString()
            + ": choose from string (with no collation), binary, smallint, int, bigint, decimal and date");
      }
    }
    return Arrays.stream(declared)
        .map(column -> DataTypes.createStructField(column.name(), column.dataType(), true))
        .toArray(StructField[]::new);
  }

  private static boolean isBytes(DataType type) {
    return type.equals(DataTypes.StringType) || type.equals(DataTypes.BinaryType);
  }

  private static boolean isNumber(DataType type) {
    return INTEGERS.contains(type) || type instanceof DecimalType;
  }

  private static Cast cast(DataType from, DataType to) {
    return new Cast(new BoundReference(0, from, true), to, Option.apply("UTC"), EvalMode.ANSI());
  }

  private static Object apply(Cast cast, Object value) {
    return cast.eval(new GenericInternalRow(new Object[] {value}));
  }

  /** Reads a key that is not null. */
  Object[] decode(byte[] key) throws IOException {
    if (key.length > MAX_PARSED_KEY && (encoding != Encoding.TEXT || !isBytes(columns[0].dataType()))) {
      throw new IOException("it is over the limit of " + MAX_PARSED_KEY + " bytes for parsing");
    }
    return switch (encoding) {
      case TEXT -> new Object[] {parse(0, UTF8String.fromBytes(key))};
      case BIGENDIAN -> new Object[] {decodeBigEndian(key)};
      case JSON -> decodeJson(key);
    };
  }

  private Object parse(int column, UTF8String text) throws IOException {
    try {
      return apply(fromText[column], text);
    } catch (RuntimeException e) { // its message suggests try_cast, which is no help here
      throw notValid(column);
    }
  }

  private IOException notValid(int column) {
    return new IOException(columns[column].name() + " is not a valid " + columns[column].dataType().simpleString());
  }

  private Object decodeBigEndian(byte[] key) throws IOException {
    if (key.length != columns[0].dataType().defaultSize()) {
      throw notValid(0);
    }
    ByteBuffer bytes = ByteBuffer.wrap(key);
    return switch (key.length) {
      case Short.BYTES -> bytes.getShort();
      case Integer.BYTES -> bytes.getInt();
      default -> bytes.getLong();
    };
  }

  private Object[] decodeJson(byte[] key) throws IOException {
    int prefix = registryPrefixLength(key);
    JsonNode object = JSON.readTree(key, prefix, key.length - prefix);
    boolean inConnectEnvelope = object.size() == 2 && object.has("schema") && object.path("payload").isObject();
    JsonNode fields = inConnectEnvelope ? object.get("payload") : object;
    Object[] values = new Object[columns.length];
    for (int i = 0; i < columns.length; i++) {
      JsonNode field = fields.path(columns[i].name());
      if (field.isMissingNode()) {
        throw new IOException("it has no field " + columns[i].name());
      }
      values[i] = field.isNull() ? null : decodeField(i, field, inConnectEnvelope);
    }
    return values;
  }

  private Object decodeField(int column, JsonNode field, boolean inConnectEnvelope) throws IOException {
    DataType type = columns[column].dataType();
    boolean fits = INTEGERS.contains(type) ? field.isIntegralNumber() : field.isTextual();
    if (type instanceof DecimalType) { // Connect quotes a decimal as base64
      fits = field.isNumber() || field.isTextual() && !inConnectEnvelope;
    }
    if (!fits) {
      throw notValid(column);
    }
    return type.equals(DataTypes.BinaryType) ? field.binaryValue() : parse(column, UTF8String.fromString(field.asText()));
  }

  /** Measures Confluent's prefix: a 0 and a schema id, or a 1 and a GUID. No JSON starts with either. */
  private static int registryPrefixLength(byte[] key) {
    if (key.length > 5 && key[0] == 0) {
      return 5;
    }
    return key.length > 17 && key[0] == 1 ? 17 : 0;
  }

  /** Writes the plainest key that has these values: no padding or spaces, and JSON fields in the columns' order. */
  byte[] encode(Object[] values) {
    return switch (encoding) {
      case TEXT -> ((UTF8String) apply(toText[0], values[0])).getBytes();
      case BIGENDIAN -> Arrays.copyOfRange(
          ByteBuffer.allocate(Long.BYTES).putLong(((Number) values[0]).longValue()).array(),
          Long.BYTES - columns[0].dataType().defaultSize(), Long.BYTES);
      case JSON -> encodeJson(values);
    };
  }

  private byte[] encodeJson(Object[] values) {
    ObjectNode object = JSON.createObjectNode();
    for (int i = 0; i < columns.length; i++) {
      String name = columns[i].name();
      if (values[i] == null) {
        object.putNull(name);
      } else if (values[i] instanceof byte[] bytes) {
        object.put(name, bytes);
      } else if (isNumber(columns[i].dataType())) {
        object.putRawValue(name, new RawValue(apply(toText[i], values[i]).toString()));
      } else {
        object.put(name, apply(toText[i], values[i]).toString());
      }
    }
    return object.toString().getBytes(StandardCharsets.UTF_8);
  }
}
