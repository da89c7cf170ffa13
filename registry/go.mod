module github.com/keyplace/keyplace/registry

go 1.23

require (
	github.com/bufbuild/protocompile v0.14.1
	github.com/go-faster/jx v1.1.0
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3
	github.com/keyplace/keyplace v0.0.0-20270102181443-595d8beec704
	google.golang.org/protobuf v1.34.2
)

require (
	github.com/go-faster/errors v0.6.1 // indirect
	github.com/segmentio/asm v1.2.0 // indirect
	golang.org/x/sys v0.23.0 // indirect
	golang.org/x/text v0.14.0 // indirect
)
