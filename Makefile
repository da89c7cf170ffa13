VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64

# `make bench SCALE=10 COUNT=1` runs the commands on ten times the input.
SCALE ?= 1
COUNT ?= 6
BENCH ?= .

MODULES := . registry cmd/keyplace compat_test examples

.PHONY: test lint spark engines compat vectors bench dist pin release-check

# Go only: no Java, no Docker. The root module runs alone, on its oldest clients. Many tests mostly wait.
test:
	GOWORK=off go test -race ./...
	go test -race -parallel 5 ./registry/... ./cmd/keyplace/... ./examples/... ./compat_test/adapters ./compat_test/registrykeys
	go test ./compat_test/clients
	go test -run Alloc ./core ./registry ./compat_test/adapters
	GOOS=linux GOARCH=386 go $(if $(filter linux/amd64,$(shell go env GOOS)/$(shell go env GOARCH)),test,vet) ./core ./registry/...

lint:
	go vet work
	golangci-lint run $(MODULES:%=./%/...)
	$(MAKE) -C compat_test/reference lint
	promtool check rules docs/alerts.yml
	promtool test rules compat_test/alerts_test.yml
	shellcheck .ci/run .ci/pin
	docker compose config --quiet 2>/dev/null || docker-compose config --quiet

spark: build/keyplace-spark.jar

build/keyplace-spark.jar: spark/pom.xml $(wildcard spark/src/main/java/keyplace/spark/*.java)
	@command -v mvn >/dev/null || { echo "mvn is missing: install Maven, and a JDK of version 17 or later" >&2; exit 1; }
	mvn -B -q -f spark package

engines: spark
	$(MAKE) -C compat_test/reference

compat: engines
	cd compat_test && go test -count=1 -timeout 30m -v ./engines

vectors: engines
	cd compat_test && go test -count=1 ./engines -run TestVectors -record

bench: engines
	cd compat_test && go test ./clients -run '^$$' -bench '$(BENCH)' -count $(COUNT) -benchtime 100ms >../build/bench.txt || { cat ../build/bench.txt; exit 1; }
	cd compat_test && go test ./bench -run '^$$' -bench '$(BENCH)' -count $(COUNT) -benchtime 1x -timeout 2h -scale $(SCALE) >>../build/bench.txt || { cat ../build/bench.txt; exit 1; }
	go run golang.org/x/perf/cmd/benchstat@v0.0.0-20260908200009-22c9c6c9d4da -col '/by@(peer keyplace)' build/bench.txt

dist: spark
	rm -rf dist build/dist
	mkdir -p dist
	$(MAKE) $(PLATFORMS:%=dist-%)
	cp build/keyplace-spark.jar dist
	cd dist && shasum -a 256 keyplace* >SHA256SUMS

dist-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o build/dist/$*/ ./cmd/keyplace
	cp -R README.md CHANGELOG.md docs build/dist/$*
	cd build/dist/$* && $(if $(findstring windows,$*),zip -qr ../../../dist/keyplace_$(VERSION)_$*.zip,tar -czf ../../../dist/keyplace_$(VERSION)_$*.tar.gz) *

pin:
	.ci/pin

release-check: dist
	cd compat_test && go test -count=1 -v ./release
