# Every target uses the release profile, so that running and testing share their builds.
CARGO ?= cargo

.PHONY: test lint bench install

test:
	$(CARGO) test --release --locked --workspace

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --release --locked --workspace --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --release --locked --workspace --all-features --no-deps

bench:
	$(CARGO) bench --locked

install:
	$(CARGO) install --locked --path .
