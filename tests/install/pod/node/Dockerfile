# Stands in for the pause image, and gives the tests a shell on the node.
FROM scratch
COPY --from=binary /busybox /busybox
ENTRYPOINT ["/busybox", "sleep", "inf"]
