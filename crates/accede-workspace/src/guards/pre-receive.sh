#!/bin/sh
# Keeps agents from pushing to the trunk. Save it as hooks/pre-receive in the remote repository, and make it executable.
# Name each agent's account there with: git config --add accede.agent NAME
trunk=@TRUNK@
account=${GL_USERNAME:-${GITEA_PUSHER_NAME:-${GL_USER:-${REMOTE_USER:-$USER}}}}
[ -n "@AGENT@" ] || git config --get-all accede.agent | grep -qxF -- "$account" || exit 0

while read -r old new reference; do
  [ "$reference" = "$trunk" ] || continue
  # accede only adds to the trunk, and names a unit in each commit that it adds.
  if git merge-base --is-ancestor "$old" "$new" 2>/dev/null &&
    [ -z "$(git rev-list --first-parent --invert-grep --grep='^Accede-Unit: ' "$old..$new")" ]; then
    continue
  fi
  echo "an agent may not move ${trunk#refs/heads/}; land your work with: accede submit --wait" >&2
  exit 1
done
