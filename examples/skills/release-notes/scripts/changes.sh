#!/bin/sh
# Lists the commits since a tag, by default the latest.
set -eu
git log --no-merges --format='- %s' "${1:-$(git describe --tags --abbrev=0)}..HEAD"
