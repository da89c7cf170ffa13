"""Confluent's serializers. Like Server.java, it answers a JSON request on each line."""

import base64
import datetime
import decimal
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import confluent_kafka
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.type import date_pb2, timeofday_pb2

Request = dict[str, Any]

# A registry has these files built in, and protoc does not.
BUILT_IN = [descriptor_pb2, meta_pb2, decimal_pb2, date_pb2, timeofday_pb2]


def compile_proto(request: Request) -> bytes:
    """Returns protoc's descriptor set for a schema and all that it imports."""
    built_in = descriptor_pb2.FileDescriptorSet()
    for module in BUILT_IN:
        built_in.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for file, text in {"key.proto": request["schema"], **(request["references"] or {})}.items():
            (directory / file).write_text(text, encoding="utf-8")
        (directory / "in").write_bytes(built_in.SerializeToString())
        flags = ["-I.", "--descriptor_set_in=in", "--descriptor_set_out=out", "--include_imports"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, "key.proto"], cwd=directory, check=True)
        return (directory / "out").read_bytes()


def avro_value(schema: Any, value: Any, named: dict[str, Any]) -> Any:
    """Turns JSON into the object that a Python program would have."""
    if value is None:
        return None
    if isinstance(schema, list):
        branches = [branch for branch in schema if branch != "null"]
        if len(branches) == 1:
            return avro_value(branches[0], value, named)
        if isinstance(value, dict):  # it names its branch
            return next(iter(value.items()))
        return avro_value("double" if isinstance(value, decimal.Decimal) else "long", value, named)
    if isinstance(schema, str):
        schema = named.get(schema, {"type": schema})
    if "name" in schema:
        named[schema["name"]] = schema
    match schema.get("logicalType", schema["type"]), value:
        case "record", _:
            return {f["name"]: avro_value(f["type"], value[f["name"]], named) for f in schema["fields"] if f["name"] in value}
        case "array", _:
            return [avro_value(schema["items"], item, named) for item in value]
        case "bytes" | "fixed", _:
            return value.encode("latin-1")
        case "float" | "double", _:
            return float(value)
        case "decimal", _:
            return decimal.Decimal(value)
        case "date", str():
            return datetime.date.fromisoformat(value)
        case "time-millis" | "time-micros", str():
            return datetime.time.fromisoformat(value)
        case kind, str() if "timestamp" in kind:
            return datetime.datetime.fromisoformat(value)
    return value


def serialize(request: Request) -> list[dict[str, str | None]]:
    """Returns the key, and any header, for each JSON text."""
    client = SchemaRegistryClient({"url": request["registry"]})
    conf: dict[str, Any] = {"subject.name.strategy.type": "TOPIC"}
    if request["inHeader"]:
        conf["schema.id.serializer"] = header_schema_id_serializer
    references = request["references"] or {}
    schema = Schema(request["schema"], request["type"], [SchemaReference(name, name, 1) for name in references])
    serializer: Callable[[Any, SerializationContext], bytes | None]
    if request["type"] == "PROTOBUF":
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(compile_proto(request)).file:
            pool.Add(file)
        message = message_factory.GetMessageClass(pool.FindMessageTypeByName(request["message"]))
        serializer = ProtobufSerializer(message, client, conf)
        objects = [json_format.Parse(text, message()) for text in request["values"]]
    elif request["type"] == "AVRO":
        serializer = AvroSerializer(client, schema, conf=conf)
        named = {name: json.loads(text) for name, text in references.items()}
        parsed = json.loads(request["schema"])
        objects = [avro_value(parsed, json.loads(text, parse_float=decimal.Decimal), named) for text in request["values"]]
    else:
        serializer = JSONSerializer(schema, client, conf=conf)
        objects = [json.loads(text) for text in request["values"]]

    keys = []
    for value in objects:
        headers: dict[str, Any] = {}
        key = serializer(value, SerializationContext(request["topic"], MessageField.KEY, headers))
        keys.append({"key": to_base64(key), "header": to_base64(headers.get("__key_schema_id"))})
    return keys


def to_base64(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


HANDLERS: dict[str, Callable[[Request], object]] = {
    "version": lambda _: confluent_kafka.__version__,
    "compile": lambda request: to_base64(compile_proto(request)),
    "serialize": serialize,
}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        try:
            response = {"result": HANDLERS[request["op"]](request)}
        except Exception as error:
            response = {"error": repr(error)}
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
