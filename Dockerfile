FROM rust:1.95.0-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1 AS build
WORKDIR /src
COPY . .
# Naming the target keeps the flag away from proc macros, which cannot be linked statically.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs" \
        cargo build --profile dist --locked --target "$target" \
    && cp "target/$target/dist/flowpin" /flowpin

# The binary holds its own git reader and TLS roots. There is no USER, as GitHub runs actions as root.
FROM scratch
LABEL org.opencontainers.image.title="flowpin" org.opencontainers.image.licenses="MIT OR Apache-2.0"
COPY LICENSE-APACHE LICENSE-MIT /
COPY --from=build /flowpin /flowpin
# Exec form, because a shell would drop variables such as INPUT_FAIL-ON. Arguments replace `action`.
ENTRYPOINT ["/flowpin"]
CMD ["action"]
