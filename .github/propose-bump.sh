#!/usr/bin/env bash
# Opens a pull request from the bump.diff and report.md in the folder $1.
set -euo pipefail

git apply --index "$1/bump.diff"
title=$(sed -n '1s/^# //p' "$1/report.md")
branch=bump/$(git hash-object recipes/upstream.toml | cut -c1-12)
gh auth setup-git

# One branch a pin, never overwritten: somebody may have added a commit to it.
existing=$(git ls-remote --heads origin "$branch")
if [ -n "$existing" ]; then
  echo "$branch already proposes this pin."
  exit 0
fi
git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
  commit --quiet --message "$title"
git push --quiet origin "HEAD:refs/heads/$branch"
gh pr create --head "$branch" --title "$title" --body-file "$1/report.md"
