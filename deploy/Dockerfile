# From the project's root: docker build -f deploy/Dockerfile -t quotasim:0.1.0 .
FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
COPY --from=build /usr/local/bin/quotasim /usr/local/bin/quotasim
USER 65532:65532
WORKDIR /study
ENTRYPOINT ["quotasim"]
