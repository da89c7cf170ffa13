import com.amazonaws.services.schemaregistry.common.MavenPackaging;
import com.amazonaws.services.schemaregistry.serializers.GlueSchemaRegistryKafkaSerializer;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider;

/** AWS Glue's serializer. It is given the schema's version, so it asks no service. */
final class GlueReference {
  private GlueReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(Map.of("version", request -> MavenPackaging.VERSION, "serialize", GlueReference::serialize));
  }

  /** Takes values in Avro's JSON encoding. */
  private static List<byte[]> serialize(JsonNode request) throws IOException {
    Map<String, String> settings =
        Map.of(
            "region", "us-east-1",
            "endpoint", request.get("endpoint").asText(),
            "dataFormat", "AVRO",
            "compression", request.get("compression").asText());
    UUID version = UUID.fromString(request.get("version").asText());
    Schema schema = new Schema.Parser().parse(request.get("schema").asText());
    List<byte[]> keys = new ArrayList<>();
    try (var serializer = new GlueSchemaRegistryKafkaSerializer(AnonymousCredentialsProvider.create(), version, settings)) {
      for (JsonNode text : request.get("values")) {
        Object value = new GenericDatumReader<>(schema).read(null, DecoderFactory.get().jsonDecoder(schema, text.asText()));
        keys.add(serializer.serialize("t", value));
      }
    }
    return keys;
  }
}
