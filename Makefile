# Every target installs the tools that it lacks, through scripts/with.

DATA_DIR ?= .coracle
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
CARGO := scripts/with rust rocksdb -- cargo
RELEASE := cargo rustc --locked --release --package coracle --bin coracle
SERVERS := scripts/with kubectl kubernetes etcd -- scripts/with-servers
FAULTS := go -C conformance/go test ./faults -count=1 -timeout=0 -v -long
GO_TESTS := scripts/with go kubernetes old-kubernetes etcd edge-tools -- go -C conformance/go test -count=1 -parallel=8
TABLE := apiserver/crates/schema/generated/types.tsv
GATES := apiserver/crates/kinds/generated/gates.tsv
SHELL_SCRIPTS := .ci/run apiserver/fuzz/instrument $(wildcard scripts/* conformance/node/*.sh conformance/node/checks/*.sh) $(addprefix deploy/debian/,build unpack postinst prerm postrm)
SHELL_SCRIPTS += $(wildcard deploy/release/*)
BINARY ?= dist
BINARY_OF_dist := $(CURDIR)/dist/coracle
BINARY_OF_tuned := $(TARGET)/tuned/release/coracle
BINARY_OF_build := $(TARGET)/release/coracle
BINARY_OF_debug := $(TARGET)/debug/coracle
BINARY_OF_arm64 := $(TARGET)/aarch64-unknown-linux-gnu/release/coracle
INSTRUMENTED := $(TARGET)/instrumented/coracle
PROFILE := $(TARGET)/coracle.profdata
GUIDED := LINK_ORDER=tuned_link_order RUSTFLAGS="$(RUSTFLAGS) -Cprofile-use=$(PROFILE)"
# With a target named, RUSTFLAGS leave build scripts and macros alone, and all optimised builds share those.
HOST = $(shell scripts/with rust -- rustc --print host-tuple)
FOR_HOST = $(RELEASE) --target $(HOST)
HOST_BINARY = $(TARGET)/$(HOST)/release/coracle

export CORACLE_BIN := $(TARGET)/debug/coracle
export CORACLE_TRANSCODE := $(TARGET)/debug/examples/transcode
export KUBEBUILDER_ASSETS := $(TARGET)/envtest

.PHONY: run build profile tuned dist deb test lint check-alerts conformance-reference differential differential-short access-matrix bench
.PHONY: kill-rounds generate check-generated debug envtest check-embedding power-cuts
.PHONY: histories replica-histories overload churn fuzz fuzz-parsers upstream upstream-real-nodes real-node bench-program link-order
.PHONY: tuned-link-order older-minors fixture-pytest fixture-node fixture-junit
.PHONY: arm64 release check-release check-arm64 check-install always

## Serve from $(DATA_DIR). More flags go in FLAGS.
run: build
	@scripts/with any-kubectl -- sh -c 'echo "kubectl is $$(command -v kubectl)" >&2' || true
	@exec "$(TARGET)/release/coracle" serve --data-dir "$(DATA_DIR)" --control-plane $(FLAGS)

## target/release/coracle, linked to a prebuilt RocksDB on this machine.
build:
	scripts/with rust trimmed-rocksdb tight-link ordered-link -- $(RELEASE) --

## The profile that guides the compiler in `tuned` and `dist`, from an instrumented binary under the benchmark.
profile: $(PROFILE)

$(PROFILE): $(INSTRUMENTED) scripts/profile-program | bench-program
	scripts/with rust llvm-tools -- scripts/profile-program "$(INSTRUMENTED)" "$(TARGET)/bench" "$@"

# Its time changes only when its bytes do, so that a profile is made once.
$(INSTRUMENTED): always
	RUSTFLAGS="$(RUSTFLAGS) -Cprofile-generate" scripts/with rust trimmed-rocksdb -- $(FOR_HOST) --
	install --compare -D "$(HOST_BINARY)" "$@"

## target/tuned/release/coracle, which is `build` under the guidance of that profile.
tuned: profile
	$(GUIDED) scripts/with rust trimmed-rocksdb tight-link ordered-link -- $(FOR_HOST) --
	install -D "$(HOST_BINARY)" "$(BINARY_OF_tuned)"

## dist/coracle, which is `tuned` with RocksDB inside, for copying to other machines.
dist: profile
	$(GUIDED) scripts/with rust static-rocksdb tight-link ordered-link -- $(FOR_HOST) --
	install -D "$(HOST_BINARY)" dist/coracle

## The binary of the release for arm64. The profile cannot guide it, since names of functions differ by target.
arm64:
	scripts/with rust arm64 static-rocksdb tight-link ordered-link -- $(RELEASE) --

## dist/release: a tarball, a Debian package and an image for each of x86-64 and arm64. It takes Debian on x86-64.
release: dist arm64
	scripts/with rust packing-tools arm64-emulator -- deploy/release/build dist/release dist/coracle "$(BINARY_OF_arm64)"

## Unpacks what is in dist/release outside the checkout, and runs a Deployment on each binary.
check-release:
	scripts/with any-kubectl packing-tools image-tools arm64-emulator -- scripts/check-release dist/release

## The black-box suite and the released formats on the emulated arm64 binary, with pages of 4, 16 and 64 KiB.
check-arm64: arm64 debug
	scripts/with rust rocksdb any-kubectl arm64-emulator -- \
		scripts/check-arm64 "$(BINARY_OF_arm64)" "$(TARGET)/debug/coracle-conformance" $(FLAGS)

## `cargo install` from a git URL, with the kept archive of RocksDB, and a Deployment on what it installs.
check-install:
	scripts/with rust static-rocksdb any-kubectl -- scripts/check-install

## dist/coracle_VERSION_ARCH.deb, of the binary that `make $(BINARY)` gives: dist, or build or debug for a trial.
deb: $(BINARY)
	deploy/debian/build "$(BINARY_OF_$(BINARY))" dist

debug:
	$(CARGO) build --locked --workspace --all-targets

## The faults come by themselves, since they tell a blocked request by its wait.
test: debug
	scripts/with rust rocksdb kubectl helm kubernetes etcd -- cargo test --locked --workspace --no-fail-fast
	scripts/with kubectl -- "$(CORACLE_BIN)" envtest "$(KUBEBUILDER_ASSETS)"
	$(GO_TESTS) ./bench ./cmd/... ./operator ./tests
	$(GO_TESTS) -parallel=20 ./controllers ./scheduling
	$(GO_TESTS) ./faults
	CORACLE_CONTROLLERS=garbagecollector,namespace scripts/with go -- go -C conformance/go test -count=1 ./operator

lint:
	scripts/with rust rust-linters -- cargo fmt --all --check
	scripts/with rust rust-linters rocksdb -- cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/with rust rust-linters -- rustfmt --edition 2024 --check apiserver/fuzz/src/main.rs
	scripts/with go -- sh -c '! gofmt -l conformance/go | grep . && go -C conformance/go vet ./... && go -C conformance/go/upstream vet ./...'
	scripts/with shellcheck -- shellcheck --external-sources $(SHELL_SCRIPTS)
	scripts/with ruff -- sh -ec 'cd conformance/fixtures/pytest; ruff check --no-cache; ruff format --no-cache --check'

check-alerts:
	scripts/with promtool -- promtool test rules deploy/prometheus/alerts_test.yaml

## The black-box suite on stock kube-apiserver, which shows that the cases expect the right answers.
conformance-reference: debug
	$(SERVERS) reference -- '"$(TARGET)/debug/coracle-conformance" --kubeconfig "$$REFERENCE" $(FLAGS)'

## The black-box suite on both servers, and the access matrix, at each older minor.
older-minors: debug
	for minor in $$(scripts/older-minors); do EMULATED_VERSION=$$minor $(SERVERS) reference coracle -- ' \
		for server in "$$REFERENCE" "$$CORACLE"; do "$(TARGET)/debug/coracle-conformance" --kubeconfig "$$server"; done; \
		"$(TARGET)/debug/coracle-access-matrix" --left "$$REFERENCE" --right "$$CORACLE" $(FLAGS)' || exit; done

## Generated objects, custom resources and apply sequences, sent to both servers and compared.
differential: debug
	scripts/with kubectl kubernetes etcd -- scripts/differential "$(TARGET)/debug" $(or $(SEED),1) 100

## The same with fewer requests.
differential-short: debug
	scripts/with kubectl kubernetes etcd -- scripts/differential "$(TARGET)/debug" 1 10

## The default roles, and every route as every stock identity, on both servers and compared.
access-matrix: debug
	$(SERVERS) reference coracle -- \
		'"$(TARGET)/debug/coracle-access-matrix" --left "$$REFERENCE" --right "$$CORACLE" $(FLAGS)'

## 1,000 times kill -9 under concurrent writers. No acknowledged write may be lost, and no revision reused.
kill-rounds: debug
	"$(TARGET)/debug/coracle-crash" --coracle "$(CORACLE_BIN)" $(FLAGS)
	"$(TARGET)/debug/coracle-crash" --coracle "$(CORACLE_BIN)" --value-bytes=600000 --rounds=100 $(FLAGS)

## A minute of concurrent clients, kill -9 and compaction. The history must be linearizable, and every watch exact.
histories: debug
	scripts/with go -- $(FAULTS) -run '^TestHistories' $(FLAGS)

## The same with two replicas on three members of etcd, and one of each killed in every round.
replica-histories: debug
	scripts/with go etcd -- $(FAULTS) -run '^TestReplicas' $(FLAGS)

## 1,000 stalled watchers and a flood of lists. Its limit on latency is for an optimised CORACLE_BIN.
overload: debug
	scripts/with go -- $(FAULTS) -run '^TestOverload' $(FLAGS)

## 30 minutes of writes and passing watchers. Memory and disk use must level off.
churn: debug
	scripts/with go -- $(FAULTS) -run '^TestMemoryAndDisk' $(FLAGS)

## Ten minutes of damaged input for each parser, side by side.
fuzz: debug
	scripts/with go -- $(FAULTS) -parallel=8 -run '^TestParsers' $(FLAGS)

## Ten minutes of coverage-guided fuzzing for each parser, or for the targets named in FLAGS.
fuzz-parsers:
	scripts/with rust rocksdb -- scripts/fuzz-parsers 600 $(FLAGS)

## 50 power cuts of an emulated machine that runs the binary of `make $(BINARY)`, and a run without syncs that must fail.
power-cuts: $(BINARY) debug
	scripts/with guest -- scripts/power-cuts "$(BINARY_OF_$(BINARY))" "$(TARGET)/debug/coracle-crash" $(ROUNDS)

## Kubernetes' own conformance tests, on the binary of `make $(BINARY)` and on the reference, with a table of both.
upstream: $(BINARY)
	scripts/upstream-conformance "$(BINARY_OF_$(BINARY))" $(FLAGS)

## The same tests on two emulated machines, for hours. It goes on from the committed table, and commits each batch.
upstream-real-nodes: $(BINARY)
	scripts/upstream-conformance "$(BINARY_OF_$(BINARY))" --real-nodes --record docs/conformance-real-node.tsv $(FLAGS)

## The package on emulated machines, with stock kubelet, kube-proxy and containerd.
real-node: $(BINARY)
	scripts/real-node "$(BINARY_OF_$(BINARY))" $(FLAGS)

## The operator suite on envtest's usual programs and on the binary of `make $(BINARY)`, with the time of each.
envtest: $(BINARY)
	CORACLE_BIN="$(BINARY_OF_$(BINARY))" scripts/with go kubectl kubernetes etcd -- scripts/compare-envtest

## The fixtures of docs/embedding.md, each with its real client.
fixture-pytest: debug
	scripts/with python -- scripts/fixture pytest "$(TARGET)"

fixture-node: debug
	scripts/with node -- scripts/fixture node "$(TARGET)"

fixture-junit: debug
	scripts/with maven -- scripts/fixture junit "$(TARGET)"

## The example operator, built outside the workspace from a git URL.
check-embedding:
	scripts/with rust rocksdb -- scripts/check-embedding

## Footprint and cost under load beside etcd and kine, of the binary that `make $(BINARY)` gives: dist, tuned or build.
bench: $(BINARY) bench-program
	scripts/with rust trimmed-rocksdb tight-link -- cargo rustc --locked --release --package coracle --example start_times --
	scripts/with kubernetes etcd kine -- "$(TARGET)/bench" -reference scripts/reference-server -json "$(TARGET)/bench.json" \
		-coracle "$(BINARY_OF_$(BINARY))" -embedded "$(TARGET)/release/examples/start_times" $(FLAGS)

bench-program:
	scripts/with go -- go -C conformance/go build -o "$(TARGET)/bench" ./bench

## The order in which the functions of `build` are linked, and that for `tuned` and `dist`.
link-order: bench-program
	scripts/with rust trimmed-rocksdb -- $(RELEASE) -- $(WITH_SYMBOLS)
	$(call write_link_order,link_order,$(BINARY_OF_build))

tuned-link-order: profile
	$(GUIDED) scripts/with rust static-rocksdb -- $(FOR_HOST) -- $(WITH_SYMBOLS)
	$(call write_link_order,tuned_link_order,$(HOST_BINARY))

WITH_SYMBOLS := -Cstrip=none -Clink-arg=-Wl,-z,keep-text-section-prefix
write_link_order = order=$$(scripts/with rust link-stamp go kubectl valgrind -- scripts/link-order "$(2)" "$(TARGET)/bench") && \
	echo "$$order" >apiserver/generated/$(1).ld

## The tables of types and of feature gates, from Kubernetes' Go modules and the reference's OpenAPI.
generate check-generated: export REFERENCE_FLAGS := --runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true
generate:
	scripts/with go -- $(SERVERS) reference -- \
		'table=$$(go -C conformance/go run ./cmd/schemagen -kubeconfig "$$REFERENCE"); echo "$$table" >$(TABLE)'
	scripts/with go -- sh -ec 'table=$$(go -C conformance/go/upstream run ./gates); echo "$$table" >$(GATES)'

check-generated:
	scripts/with go -- $(SERVERS) reference -- \
		'go -C conformance/go run ./cmd/schemagen -kubeconfig "$$REFERENCE" | diff -u $(TABLE) -'
	scripts/with go -- sh -c 'go -C conformance/go/upstream run ./gates | diff -u $(GATES) -'
