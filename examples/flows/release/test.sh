#!/bin/sh
# The page may call only a route that the server has.
[ ! -f page.txt ] || grep -qxF "$(cat page.txt)" routes.txt || {
    echo "the page calls $(cat page.txt), which is no route"
    exit 1
}
