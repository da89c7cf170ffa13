// Package core places Kafka keys exactly as a named system does: the Java
// client, sarama, librdkafka, KafkaJS, Spark, Hive or Iceberg.
//
// A [Scheme] is written name[/encoding][:columns][@partitions]:
//
//	java
//	sarama@12
//	spark:bigint
//	spark/json:tenant string,id bigint
//
// Hand one to the adapter for your client, with any [Option], or call
// [Scheme.Partition] yourself.
//
// Placement is API: a released scheme never maps a key differently, on any
// architecture. A key that a scheme cannot read is an error, never a fallback
// partition.
//
// The hashes are here to agree with other systems. They are not fit for hash
// tables, checksums or anything that faces an adversary.
package core
