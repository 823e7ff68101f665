# ringprof's image, from the portable tarball. `make dist` writes the same files and settings without an engine.
#   tar -xzf ringprof-VERSION-linux-ARCH.tar.gz
#   docker build -f packaging/image/Dockerfile -t ringprof:VERSION ringprof-VERSION-linux-ARCH
FROM scratch
COPY ringprof ringprof-exporter libringprof.so ringprof-otel.jar LICENSE NOTICES /usr/lib/ringprof/
COPY presets /usr/lib/ringprof/presets
USER 65532:65532
ENTRYPOINT ["/usr/lib/ringprof/ringprof"]
CMD ["--help"]
