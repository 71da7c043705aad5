#!/bin/sh
# Runs a command as the owner of the working folder, so that its results belong to that user.
set -eu

# That user has no home in the image. Caches go here, and last as long as the container.
export HOME="${TMPDIR:-/tmp}/steerlab-home" USER=steerlab
if [ "$(id -u)" = 0 ]; then
    exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups "$@"
fi
exec "$@"
