import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.IcebergBuild;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Iceberg's bucket transform. */
final class IcebergReference {
  private IcebergReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(Map.of("version", request -> IcebergBuild.version(), "bucket", IcebergReference::bucket));
  }

  private static List<Integer> bucket(JsonNode request) throws IOException {
    Type type = Types.fromPrimitiveString(request.get("type").asText());
    Function<Object, Integer> bucket = Transforms.bucket(request.get("n").asInt()).bind(type);
    return Server.keys(request).stream().map(key -> bucket.apply(key == null ? null : value(key, type))).toList();
  }

  private static Object value(byte[] key, Type type) {
    String text = new String(key, StandardCharsets.UTF_8);
    return switch (type.typeId()) {
      case BINARY -> ByteBuffer.wrap(key);
      case INTEGER -> Integer.valueOf(text);
      case LONG -> Long.valueOf(text);
      case DECIMAL -> new BigDecimal(text).setScale(((Types.DecimalType) type).scale(), RoundingMode.HALF_UP);
      default -> Literal.of(text).to(type).value();
    };
  }
}
