.PHONY: test lint engines compat vectors

# Go only: no Java, no Docker.
test:
	go test -race ./...
	go test -run Alloc ./core ./internal/adaptertest
	GOARCH=386 go test ./core
	cd compat_test && go test ./clients github.com/keyplace/keyplace/internal/adaptertest

lint:
	go vet ./... && golangci-lint run
	cd compat_test && go vet ./... && golangci-lint run
	$(MAKE) -C compat_test/reference lint
	shellcheck .ci/run
	docker compose config --quiet 2>/dev/null || docker-compose config --quiet

engines:
	$(MAKE) -C compat_test/reference

compat: engines
	cd compat_test && go test -count=1 -timeout 30m -v ./engines

vectors: engines
	cd compat_test && go test -count=1 ./engines -run TestVectors -record
