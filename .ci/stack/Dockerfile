# Stand-ins for the official images, with their users, entry points, paths and volumes,
# so that a mistake in docker-compose.yml fails here as it would for a user.

FROM scratch AS collector
COPY otelcol-contrib /otelcol-contrib
USER 10001:10001
EXPOSE 4317 4318 55679
ENTRYPOINT ["/otelcol-contrib"]
CMD ["--config", "/etc/otelcol-contrib/config.yaml"]

FROM scratch AS jaeger
COPY jaeger /cmd/jaeger/jaeger-linux
COPY --chown=10001 empty /tmp
ENV JAEGER_LISTEN_HOST=0.0.0.0
USER 10001
EXPOSE 4317 4318 13133 16686
VOLUME /tmp
ENTRYPOINT ["/cmd/jaeger/jaeger-linux"]

# 65534 is the official image's `nobody`.
FROM scratch AS prometheus
COPY prometheus promtool /bin/
COPY --chown=65534:65534 empty /prometheus
COPY --chown=65534:65534 empty /tmp
WORKDIR /prometheus
USER 65534:65534
EXPOSE 9090
VOLUME /prometheus
ENTRYPOINT ["/bin/prometheus"]
CMD ["--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]

FROM prometheus AS old_prometheus
COPY old-prometheus /bin/prometheus
