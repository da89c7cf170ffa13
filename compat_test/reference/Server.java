import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Answers a JSON request on each line of input, so that one JVM serves every test. */
final class Server {
  static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  /** Answers one request. */
  interface Handler {
    Object answer(JsonNode request) throws Exception;
  }

  private Server() {}

  /** Serves the handler that each request's "op" names, until the input ends. */
  static void serve(Map<String, Handler> handlers) throws IOException {
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      JsonNode request = JSON.readTree(line);
      Map<String, Object> response;
      try {
        response = Map.of("result", handlers.get(request.get("op").asText()).answer(request));
      } catch (Exception | LinkageError e) {
        e.printStackTrace();
        response = Map.of("error", e.toString());
      }
      out.println(JSON.writeValueAsString(response));
    }
    Runtime.getRuntime().halt(0);
  }

  /** Returns the request's keys, which come as base64 or null. */
  static List<byte[]> keys(JsonNode request) throws IOException {
    List<byte[]> keys = new ArrayList<>();
    for (JsonNode key : request.get("keys")) {
      keys.add(key.isNull() ? null : key.binaryValue());
    }
    return keys;
  }
}
