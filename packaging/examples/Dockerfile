# An application's image with ringprof in it. Beside app.jar, with ringprof's image loaded:
#   docker build -t app .
#   docker run -e OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318 app
ARG RINGPROF=ringprof:0.1.0
ARG RUNTIME=docker.io/library/eclipse-temurin:21-jre

FROM ${RINGPROF} AS ringprof

FROM ${RUNTIME}
COPY --from=ringprof /usr/lib/ringprof /usr/lib/ringprof
COPY app.jar /app.jar
ENV JAVA_TOOL_OPTIONS=-agentpath:/usr/lib/ringprof/libringprof.so
USER 65532:65532
ENTRYPOINT ["java", "-jar", "/app.jar"]
