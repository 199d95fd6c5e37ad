# Every target uses the release profile, so that running and testing share their builds.
CARGO ?= cargo

.PHONY: test lint bench install packages

test: packages
	$(CARGO) test --release --locked --workspace --all-features

lint: packages
	$(CARGO) fmt --all --check
	$(CARGO) clippy --release --locked --workspace --all-targets --all-features -- -D warnings
	$(CARGO) clippy --release --locked -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --release --locked --workspace --all-features --no-deps

bench: packages
	$(CARGO) bench --locked --workspace --all-features --bench '*'

install: packages
	$(CARGO) install --locked --path . --features full

# GMP, which the feature `she` builds, needs m4.
packages:
	scripts/need m4
