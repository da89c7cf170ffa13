.PHONY: test lint

# Go only: no Java, no Docker.
test:
	go test -race ./...
	go test -run Alloc ./...
	GOARCH=386 go test ./core
	cd compat_test && go test ./clients github.com/keyplace/keyplace/internal/adaptertest

lint:
	go vet ./... && golangci-lint run
	cd compat_test && go vet ./... && golangci-lint run
