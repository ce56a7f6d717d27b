#!/usr/bin/env bash
# Downloads wheels.json from the newest release, which the jq filter $NEWEST picks, and sets the
# step's output `release` to its tag. Before the first release there is neither.
# The output `published` is true if this run is being repeated, and $RELEASE is already out.
set -euo pipefail

releases=$(gh release list --exclude-drafts --limit 1000 --json tagName,publishedAt)
if [ "$GITHUB_RUN_ATTEMPT" != 1 ] && jq --exit-status 'any(.tagName == env.RELEASE)' <<< "$releases" > /dev/null; then
  echo "::notice::$RELEASE is published, and stays as it is. Only the index and PyPI are brought up to date."
  echo "published=true" >> "$GITHUB_OUTPUT"
  exit 0
fi

tag=$(jq --raw-output "$NEWEST" <<< "$releases")
if [ -n "$tag" ] && ! gh release download "$tag" --pattern wheels.json; then
  echo "::error::Cannot get wheels.json from the release $tag. \`llama-build release check\` says what to do."
  exit 1
fi
echo "release=$tag" >> "$GITHUB_OUTPUT"
