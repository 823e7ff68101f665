# An application's image with ringprof in it. Beside app.jar, with ringprof's image loaded:
#   docker build -t app .
#   docker run -e OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318 app
ARG RINGPROF=ringprof:0.2.0
ARG RUNTIME=docker.io/library/eclipse-temurin:21-jre

FROM ${RINGPROF} AS ringprof

FROM ${RUNTIME}
COPY --from=ringprof /usr/lib/ringprof /usr/lib/ringprof
COPY app.jar /app.jar
USER 65532:65532
# The agent is for run time only. In an ENV it would reach the build steps of this image and of any that is made from
# it, and a JVM that writes a CDS archive does not start with an agent.
ENTRYPOINT ["java", "-agentpath:/usr/lib/ringprof/libringprof.so", "-jar", "/app.jar"]
