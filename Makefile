# Every target uses the release profile, so that they share their builds. That includes the lints,
# which would otherwise compile the C libraries, build scripts and macros a second time.
CARGO ?= cargo
# The enclave's image can be built and run only on x86-64 Linux.
X86_LINUX := $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m))

.PHONY: test test-full test-python test-arm lint check-fuzzers fuzz bench compare install enclave packages

# The default build's tests need only Rust and a C compiler, and reuse the demo's build.
test:
	$(CARGO) test --release --locked

# This runs every test that `make test` leaves out.
test-full: packages
	CARGO="$(CARGO)" scripts/test-full

# This builds the wheel, and lints and tests the Python package.
test-python: packages
	scripts/test-python

# This checks the NEON kernel under qemu, on a Debian or Ubuntu for x86-64.
test-arm:
	CARGO="$(CARGO)" scripts/test-arm

# The second and third runs of clippy see the code that exists only without a feature, or for SGX.
lint: packages
	$(CARGO) fmt --all --check
	$(CARGO) clippy --release --locked --workspace --all-targets --all-features -- -D warnings
	$(CARGO) clippy --release --locked -- -D warnings
	$(if $(X86_LINUX),scripts/enclave lint)
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --release --locked --workspace --all-features --no-deps

# This type-checks the fuzz targets against the dependencies that `make lint` has checked.
check-fuzzers: packages
	RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/tests/fuzz/fuzzers/rustc-wrapper" \
	  $(CARGO) check --release --locked --all-features -p hushmath-fuzz -p hushmath-features

fuzz:
	scripts/fuzz $(TARGETS)

bench: packages
	$(CARGO) bench --locked --workspace --all-features --bench '*'

# Options go in ARGS, such as ARGS="--only NTT". ARGS=--help lists them.
compare: packages
	CARGO="$(CARGO)" benches/compare/run $(ARGS)

install: packages
	$(CARGO) install --locked --path . --features full

enclave:
	@scripts/enclave

# GMP, which the feature `she` builds, needs m4. The feature `sgx` needs protoc for its client of
# AESM, Intel's service for launching and attesting enclaves.
packages:
	scripts/need m4 $(if $(X86_LINUX),protoc)
