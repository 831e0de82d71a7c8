#!/bin/sh
# Makes a ledger and a fact store with real commands, and notes what accede answers about them.
#
#     make.sh [FOLDER]        # after a build of target/debug/accede; format-1 by default
#
# A released folder never changes: a release that stores something new adds another.
# It runs in Linux namespaces of its own, so that no path or name of the machine is stored.
set -eu

if [ "${1-}" != --inside ]; then
    here=$(realpath "$(dirname "$0")")
    out=$here/${1:-format-1}
    mkdir -p "$out"
    exec unshare --map-root-user --mount --uts env -i PATH="$here/../../../../../target/debug:$PATH" \
        HOME=/srv/home USER=owner GIT_CONFIG_NOSYSTEM=1 sh "$0" --inside "$out"
fi
out=$2
hostname laptop
mount -t tmpfs none /srv
mkdir -p /srv/home /srv/bin /srv/shop
cd /srv/shop
PATH=/srv/bin:$PATH
exec 3>&2 >/srv/output 2>&1
trap '[ $? = 0 ] || tail -n 20 /srv/output >&3' EXIT

exits() {
    expected=$1 status=0
    shift
    "$@" || status=$?
    [ "$status" = "$expected" ] || { echo "exit $status, not $expected: $*"; exit 1; }
}
agent() { ACCEDE_AGENT=coder accede "$@"; }
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }
program() { printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }
# unit NAME FILE TEXT
unit() {
    agent start "$1" --intent "Write $2"
    echo "$3" >"../shop.work/$1/$2"
    agent submit "$1" --commit "Write $2" --verified 'it is there'
}
reviewed() {
    unit "$@"
    accede review "$1" --accept --head "$(git rev-parse "accede/$1")" --note 'It reads well'
}
# Lands, and is killed as git is about to move the trunk.
killed_landing() {
    # shellcheck disable=SC2016 # for the inner shells
    program /srv/bin/git '[ -z "${ACCEDE_PUBLISHING-}" ] || exec kill -9 "$DOOMED"; PATH=${PATH#*:} exec git "$@"'
    exits 137 sh -c 'DOOMED=$$ exec accede land'
    rm /srv/bin/git
}

git config --global user.name Owner
git config --global user.email owner@example.com
git init --quiet --initial-branch main
mkdir -p docs/open
printf '# Write the notes\n\n**Status:** open\n' >docs/open/notes.md
echo 'AUDIENCE = "api-v1"' >auth.py
cat >/srv/policy <<'EOF'
[agents]
may = ["modify:**", "set:**", "spend:*", "effect:announce", "effect:deploy"]
[workspace]
ports = 1
[checks.tests]
run = "test ! -e bad"
[invariants.reserve]
expr = 'budgets.all(name, budgets[name].remaining >= 0)'
[effects.announce]
run = "echo '{\"sent\": true}'"
approval = false
dedupe_for = "1d"
[effects.order]
run = "echo '{\"id\": 7}'"
spends = { budget = "launch", amount = "args.amount" }
key = "args.id"
[effects.deploy]
class = "reversible"
run = "true"
undo = { run = "true" }
lane = "'deploy/' + args.region"
[effects.refused]
run = { command = "exit 9", refused_on = [9] }
approval = false
[effects.lost]
run = "exit 1"
approval = false
[effects.busy]
run = { command = "test -e /srv/tried || { touch /srv/tried; exit 75; }", retry_on = [75] }
approval = false
[effects.own]
caller = true
approval = false
[effects.ticket]
class = "compensatable"
http = { url = "{secret.TRACKER}", idempotent = "stripe", encoding = "form", headers = { From = "shop" } }
compensate = { mcp = { command = "tracker", tool = "close", arguments = { id = "{result.id}" } } }
lookup = { sql = { database = "tracker.db", statement = "SELECT 1 FROM tickets WHERE key = {key}" } }
window = { days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], zone = "Europe/Oslo" }
[effects.mail]
smtp = { server = "{secret.MAIL}", from = "shop@example.com", to = "{args.to}", subject = "Hello", body = "Hello" }
approval = false
EOF

# A protected trunk: one landing, delivered by a pull request.
{ printf 'trunk = "origin/landing"\nforge = { base = "main" }\n' && cat /srv/policy; } >accede.toml
git add .
git commit --quiet --message 'First commit'
git clone --quiet --bare . /srv/shop.git
git remote add origin /srv/shop.git
echo '[]' >/srv/pulls
# shellcheck disable=SC2016
program /srv/bin/gh 'if [ "$2" = list ]; then cat /srv/pulls; else cat >/dev/null; echo https://example.com/pull/1; fi'
reviewed delivered delivered.txt one
accede land
landed=$(git rev-parse origin/landing)
git push --quiet origin "$landed:main"
printf '[{"number": 1, "url": "https://example.com/pull/1", "state": "MERGED", "body": "", "headRefOid": "%s",
    "mergeCommit": {"oid": "%s"}, "isCrossRepository": false}]' "$landed" "$landed" >/srv/pulls
accede land

# From here on the trunk is local.
git merge --quiet "$landed"
{ echo 'trunk = "main"' && cat /srv/policy; } >accede.toml
git commit --quiet --all --message 'Land on main'
git push --quiet origin main main:landing
accede land
git remote remove origin

# Money, values and authority.
accede budget set launch 1000 --unit EUR
accede budget set tokens 50
accede budget set daily 5 --period 1d
agent budget charge daily 1 --key today
agent budget charge tokens 10 --key call-1 --estimate
agent budget settle tokens 7.25 --key call-1
agent value set vendors/acme '{"name": "Äcme 商店", "ships": [1, 2.5, null]}'
grant=$(accede --json grant add coder effect:order --limit 900 | field grant)
agent grant add helper effect:order --from "$grant" --limit 100
accede grant revoke "$(accede --json grant add other 'effect:*' --for 2h | field grant)"
accede approval issue small --effect order --max 200 --where 'args.amount > 0' --uses 3
accede approval issue spare --effect order --for 2h
accede approval revoke spare
accede token issue planner --agent
accede token issue gone --person
accede token revoke gone

# Effects, in each state.
agent effect run order --args '{"id": "L-17", "amount": 120.5}'
accede approve "$(agent --json effect run order --args '{"id": "L-18", "amount": 300}' | field unit)"
accede land
accede approve "$(agent --json effect run order --args '{"id": "L-19", "amount": 300}' | field unit)" --deny || true
accede effect run busy
accede effect finish "$(accede --json effect begin own | field id)" --attempt 1 --result '"done"'
accede effect resolve "$(accede --json effect run lost --key first | field id)" --done --result 1
exits 1 accede submit --wait --manifest - <<'EOF'
work_unit: undone
proposed_effects:
  - { effect: deploy, args: { region: eu } }
  - { effect: refused }
  - { effect: ticket, args: { title: Cancelled }, after: [refused] }
  - { effect: mail, args: { to: team@example.com }, after: [ticket] }
EOF

# Code: a task, a failed check, a waived conflict, a withdrawal and a refused move.
accede task new login --units api,web --accept tests --accept 'test -e api.txt'
reviewed api api.txt api
reviewed web web.txt web
reviewed broken bad bad
unit region eu.yaml 'audience: api-v1'
reviewed audience auth.py 'AUDIENCE = "api-v2"'
agent observed region --read auth.py --wrote /etc/shop --started make --contacted example.com:443
exits 1 accede land
accede waive region api-v1 --reason 'the gateway maps it'
accede approve region --unreviewed 'the site is down'
accede land
unit dropped dropped.txt dropped
agent withdraw dropped
reviewed locked locked.txt locked
killed_landing
accede land
reviewed refused refused.txt refused
touch .git/refs/heads/main.lock
exits 1 accede land
rm .git/refs/heads/main.lock
accede land

# The worker's side.
exits 1 accede start --item notes --budget tokens --cost 1 -- touch notes.txt
accede guards install
ACCEDE_AGENT=coder ACCEDE_BYPASS='to have one in the log' git commit --quiet --allow-empty --message Bypass
accede guards remove
agent start keeper
agent effect keep announce --unit keeper --args '{"text": "kept"}'
echo '{"id": 1, "operation": "mcp record", "request": {"server": "shop", "calls": ["search laptops"]}}' | accede rpc

# Workflows: one done, and one that waits for an owner.
cat >/srv/flow.yaml <<'EOF'
name: buy
nodes:
  prices: { run: "echo '[250, 260]'", retries: 1 }
  doubled: { expr: item * 2, for_each: nodes.prices, after: [prices] }
  both: { join: [prices, doubled] }
  confirm: { approval: order, after: [both] }
  buy: { effect: order, args: { id: input.id, amount: input.amount }, after: [confirm] }
contract: { order: [[confirm, buy]] }
EOF
agent flow run /srv/flow.yaml --id finished --input '{"id": "F-1", "amount": 20}'
exits 1 agent flow run /srv/flow.yaml --id waiting --input '{"id": "F-2", "amount": 250}'

# Facts, with each kind of record.
learn() { agent --json fact learn "$@" | field id; }
mkdir -p /srv/notes
printf -- '---\ntype: note\ntags: [old]\n---\n# Deploys pause on Fridays\n' >/srv/notes/fridays.md
accede fact import /srv/notes --topic deploy
lisbon=$(learn --title 'The default region is Lisbon' --topic deploy/regions --ref 'auth.py#L1' --entity eu-west --domain deploy)
accede fact learn --title 'The default region is Lisbon'
oslo=$(learn --title 'The default region is Oslo' --body 'Før 2020.' --expires 2999-01-01)
reworded=$(learn --title 'Lisbon is the default region')
caches=$(learn --title 'Clear the cache in each region' --kind pragmatic --type policy --ref "fact:$lisbon" --ref https://example.com)
wrong=$(learn --title 'There is one region')
learn --title 'Regions differ' --from "$lisbon" --from "$caches"
accede fact subsume "$reworded" --into "$lisbon" --reason 'a rewording'
accede fact review --contradicts "$lisbon" "$oslo" --different "$lisbon" "$caches" --reason 'they name two cities'
accede fact retract "$wrong" --reason 'there are two'
accede fact promote

# It ends with an effect whose outcome is unknown, and an intent that is still open.
exits 4 accede effect run lost --key second
reviewed last last.txt last
killed_landing

rm -f "$out/ledger.db"
python3 -c 'import sqlite3, sys; sqlite3.connect(".git/accede/ledger.db").execute("VACUUM INTO ?", sys.argv[1:])' "$out/ledger.db"
# A bundle holds only what a ref leads to, and the open intent's commit has none.
git update-ref refs/intent "$(git -C ../shop.work/.check rev-parse HEAD)"
git bundle create --quiet "$out/repository.bundle" --glob 'refs/*'

# Workspaces are not stored.
rm -rf ../shop.work
git worktree prune
accede land || true
while read -r question; do
    # shellcheck disable=SC2086 # a question is several words
    printf '{"question": "%s", "answer": %s}\n' "$question" "$(accede --json $question)"
done >"$out/answers.jsonl" <<EOF
budget show launch --totals
budget show tokens --totals
value get vendors/acme
grant list
approval list
token list
effect list
observed region
status delivered
status api
status broken
status region
status dropped
status undone
status notes
flow list
flow show finished
flow show waiting
fact recall --text-only
fact recall --text-only region
fact explain $lisbon
fact explain $caches
fact explain $reworded
fact explain $wrong
EOF
