KUBERNETES_VERSIONS := 1.18.8 1.25.3 1.34.3

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ARCHIVE := loopwatch-$(VERSION)-linux-$(shell uname -m)
IMAGE ?= loopwatch:$(VERSION)
DOCKER ?= docker
BINARY ?= target/release/loopwatch

.PHONY: build image dist docs manifests demo bench test test-fast test-release lint tools

build: ## Build target/release/loopwatch
	cargo build --locked --release

image: ## Build the container image, named IMAGE
	$(DOCKER) build --tag $(IMAGE) .

dist: ## Pack a static binary, the manifests and the docs into dist/
	rm -rf dist/$(ARCHIVE)
	scripts/build-static dist/$(ARCHIVE)
	cp -R README.md CHANGELOG.md docs manifests dist/$(ARCHIVE)
	tar -C dist -czf dist/$(ARCHIVE).tar.gz $(ARCHIVE)
	cd dist && sha256sum $(ARCHIVE).tar.gz >$(ARCHIVE).tar.gz.sha256

manifests: ## Write the plain manifests and rule files from the chart
	scripts/render-manifests

docs: ## Write the manual's reference tables from the code
	WRITE_DOCS=1 cargo test --locked --lib testing::reference

# Only BINARY is measured, so the harness need not wait for an optimised build.
bench: build ## Measure BINARY against its goals; PARTS picks from watchers throughput scale audit week scrape page hostile webhook apiserver
	@cargo bench --locked --quiet --profile dev --bench cost -- $(BINARY) $(PARTS)

demo: ## Enact seven loops on local control planes and watch loopwatch name them
	cargo build --locked --bin loopwatch --example demo
	@cargo run --locked --quiet --example demo

test: tools ## Run every test, on real API servers too, and the demo
	cargo test --locked
	$(MAKE) demo

test-fast: ## Run the tests that need no server
	cargo test --locked --lib --test layout --test replay

test-release: ## Try the archive, `cargo install`, and the image in a pod under QEMU; needs root
	cargo test --locked --test install -- --ignored --test-threads=1 --nocapture

lint: ## Check formatting, clippy's lints, the page's script, the shell scripts and the tests' operator
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	bin=$$(scripts/provide page-linters) && "$$bin/biome" ci --error-on-warnings && \
		PATH="$$bin:$$PATH" CONDA_PREFIX="$$bin/.." tsc
	bin=$$(scripts/provide shellcheck) && "$$bin/shellcheck" scripts/* .ci/run tests/install/pod/node/boot
	bin=$$(scripts/provide python) && cd tests/support/operator && "$$bin/ruff" check --no-cache && \
		"$$bin/ruff" format --no-cache --check && "$$bin/mypy" --strict --cache-dir=/dev/null .

tools: ## Install the programs that the tests run
	for version in $(KUBERNETES_VERSIONS); do scripts/provide control-plane $$version || exit; done
	scripts/provide monitoring
	scripts/provide helm
	scripts/provide argo-cd
	scripts/provide flux
	scripts/provide chromium
	scripts/provide faketime
	scripts/provide python
	scripts/provide sarif-schema
