import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.ListTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.StructTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.Text;
import org.apache.hive.common.util.HiveVersionInfo;

/** The functions with which Hive picks a row's bucket. */
final class HiveReference {
  private HiveReference() {}

  public static void main(String[] args) throws IOException {
    Server.serve(Map.of("version", request -> HiveVersionInfo.getVersion(), "bucket", HiveReference::bucket));
  }

  /** Returns (hash, bucket) for each key: one value as text, or with "json" an object of columns. */
  private static List<List<Integer>> bucket(JsonNode request) throws IOException, ReflectiveOperationException {
    // The method for a bucketing version has another name in each Hive release.
    Method hashCode =
        ObjectInspectorUtils.class.getMethod(request.get("method").asText(), Object[].class, ObjectInspector[].class);
    StructTypeInfo row = (StructTypeInfo) TypeInfoUtils.getTypeInfoFromTypeString(request.get("row").asText());
    List<TypeInfo> types = row.getAllStructFieldTypeInfos();
    ObjectInspector[] inspectors = types.stream().map(HiveReference::inspector).toArray(ObjectInspector[]::new);

    List<List<Integer>> answers = new ArrayList<>();
    for (byte[] key : Server.keys(request)) {
      Object[] columns = new Object[types.size()];
      if (key != null && request.get("json").asBoolean()) {
        columns = ((List<?>) fromJson(Server.JSON.readTree(key), row)).toArray();
      } else if (key != null) {
        columns[0] = fromText(key, types.get(0));
      }
      int hash = (Integer) hashCode.invoke(null, columns, inspectors);
      answers.add(List.of(hash, ObjectInspectorUtils.getBucketNumber(hash, request.get("n").asInt())));
    }
    return answers;
  }

  private static ObjectInspector inspector(TypeInfo type) {
    return TypeInfoUtils.getStandardWritableObjectInspectorFromTypeInfo(type);
  }

  private static Object fromText(byte[] text, TypeInfo type) {
    return switch (type.getTypeName()) {
      case "binary" -> new BytesWritable(text);
      case "boolean" -> new BooleanWritable(Boolean.parseBoolean(new Text(text).toString())); // Hive 2 casts "false" to true
      case "string" -> new Text(text);
      default -> ObjectInspectorConverters
          .getConverter(PrimitiveObjectInspectorFactory.writableStringObjectInspector, inspector(type))
          .convert(new Text(text));
    };
  }

  private static Object fromJson(JsonNode json, TypeInfo type) {
    if (json.isNull()) {
      return null;
    }
    List<Object> values = new ArrayList<>();
    if (type instanceof ListTypeInfo list) {
      json.forEach(element -> values.add(fromJson(element, list.getListElementTypeInfo())));
    } else if (type instanceof StructTypeInfo struct) {
      for (String name : struct.getAllStructFieldNames()) {
        values.add(fromJson(json.get(name), struct.getStructFieldTypeInfo(name)));
      }
    } else {
      return fromText(new Text(json.asText()).copyBytes(), type);
    }
    return values;
  }
}
