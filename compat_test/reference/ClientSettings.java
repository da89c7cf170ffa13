import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.common.utils.Utils;

/** Connects with each properties file as Kafka's commands do, and prints a line for it: "ok", or why not. */
final class ClientSettings {
  private static final int TIMEOUT_MS = 20_000;

  private ClientSettings() {}

  public static void main(String[] files) {
    for (String file : files) {
      System.out.println(connect(file).replace('\n', ' '));
    }
  }

  private static String connect(String file) {
    try {
      Properties settings = Utils.loadProps(file);
      // Users give these in KAFKA_OPTS.
      for (String name : settings.stringPropertyNames()) {
        if (name.startsWith("java.security.")) {
          System.setProperty(name, settings.getProperty(name));
        }
      }
      String endpoint = settings.getProperty("sasl.oauthbearer.token.endpoint.url", "");
      System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", endpoint);
      try (Admin admin = Admin.create(settings)) {
        admin.describeCluster(new DescribeClusterOptions().timeoutMs(TIMEOUT_MS)).clusterId().get();
      }
      return "ok";
    } catch (Exception e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return cause.toString();
    }
  }
}
