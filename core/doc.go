// Package core places Kafka keys exactly as a named system does: the Java
// client, sarama, librdkafka, KafkaJS, Spring, Debezium, Spark, Flink, Hive,
// Iceberg and others.
//
// A [Scheme] is written name[(parameter)][/part]...[/encoding][:columns][@partitions]:
//
//	java
//	sarama@12
//	java/windowed@6
//	spark/json:tenant string,id bigint
//
// Hand one to the adapter for your client, with any [Option], or call
// [Scheme.Partition] yourself.
//
// Every key takes the same four steps, which [Parse] chooses once:
//
//	part      picks the bytes that count: all of the key, unless the notation says otherwise
//	encoding  reads them as typed values, if the system hashes columns
//	hash      turns the bytes or values into 32 bits
//	reduce    turns those into one of n partitions
//
// [Scheme.Digest] takes the first three, and [Scheme.Reduce] the last. They are
// apart because a client asks twice about a record: whether it has a key, and
// then, with the partition count, where it goes. So an adapter calls
//
//	[NewRouter]        once, to join the scheme to its options
//	[Router.Topic]     for each topic, to find the scheme and options that apply to it
//	[Topic.Route]      at the first question; it runs any [KeyFrom] and Digest, and fills a [Route]
//	[Topic.Partition]  at the second; it runs Reduce on that Route, and the callbacks
//
// and spreads a record itself if the answer is [ErrKeyless].
//
// Placement is API: a released scheme never maps a key differently, on any
// architecture. A key that a scheme cannot read is an error, never a fallback
// partition.
//
// The hashes are here to agree with other systems. They are not fit for hash
// tables, checksums or anything that faces an adversary.
package core
