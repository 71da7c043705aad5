# CARLA's own image, with Town06 and Town07 added if ADDITIONAL_MAPS is true.
ARG ADDITIONAL_MAPS=false

FROM carlasim/carla:0.9.16 AS additional-maps-false

FROM scratch AS download
ADD https://downloads.carlasim.com/Linux/AdditionalMaps_0.9.16.tar.gz /maps.tar.gz

# The archive is mounted, not copied, which keeps its 15 GB out of the image.
FROM additional-maps-false AS additional-maps-true
USER root
RUN --mount=from=download,target=/download \
    tar -xf /download/maps.tar.gz -C /workspace --no-same-owner --no-overwrite-dir

FROM additional-maps-${ADDITIONAL_MAPS}
USER carla
WORKDIR /workspace
