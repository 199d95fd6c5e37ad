# From the top of the checkout: docker build --file deploy/Dockerfile --tag hushmath:0.2.0 .
# Versions of packages are not pinned, because Debian withdraws those that it has patched.
# hadolint global ignore=DL3008

FROM rust:1.95-bookworm AS build
# For the features `she` and `sgx`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libprotobuf-dev m4 protobuf-compiler \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
# Cargo's features, such as "she,tfhe" or "full".
ARG FEATURES=""
RUN cargo install --locked --path . --features "$FEATURES" --root /built

FROM debian:bookworm-slim
# curl is for health checks. The certificates are for an enclave's collateral.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/hushmath
COPY --from=build /built/bin/ /usr/local/bin/
COPY LICENSE-* /usr/local/share/doc/hushmath/
USER 10001:10001
# Mount a volume here. The home is the folder `home` in it, as the volume itself may belong to root.
WORKDIR /var/lib/hushmath
EXPOSE 7400
CMD ["hushmath", "--help"]
