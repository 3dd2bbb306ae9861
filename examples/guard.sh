#!/bin/sh
# "uapictl guard" in POSIX sh and curl: guard.sh COMMAND [ARG...]
#
#   UAPI_ENDPOINT   https://192.168.1.1:8443/api/v3
#   UAPI_TOKEN      a token with uapi:confirm:rw and rw on what is guarded
#   UAPI_CURL_PIN   what "uapi fingerprint --curl" prints on the router
#   GUARD_RESOURCE  what to guard (default: *)
#   GUARD_TIMEOUT   seconds without contact until the rollback (default: 90)
#
# Exits with the command's code after an ack, 70 after a rollback, 71 if the
# outcome is unknown, and 69 if nothing was armed or run.
set -u
: "${UAPI_ENDPOINT:?}" "${UAPI_TOKEN:?}" "${UAPI_CURL_PIN:?}" "${1:?a command to run}"
timeout=${GUARD_TIMEOUT:-90}

# api METHOD PATH [BODY]. Each curl is a new connection, as an ack needs. The token
# goes in on standard input, where ps does not show it.
api() {
	printf 'Authorization: Bearer %s\n' "$UAPI_TOKEN" |
		curl -sS -k --pinnedpubkey "$UAPI_CURL_PIN" --noproxy '*' --connect-timeout 5 --max-time 30 \
			-H @- -X "$1" ${3:+--data-raw "$3"} "$UAPI_ENDPOINT$2"
}
member() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p"; }

answer=$(api POST /confirm "{\"resources\":[\"${GUARD_RESOURCE:-*}\"],\"timeout\":$timeout,\"reload\":\"deferred\",\"wrapper\":true}")
UAPI_CONFIRM_TOKEN=$(printf %s "$answer" | member token)
[ -n "$UAPI_CONFIRM_TOKEN" ] || { printf 'not armed: %s\n' "$answer" >&2; exit 69; }
export UAPI_CONFIRM_TOKEN
window=/confirm/$UAPI_CONFIRM_TOKEN
renew() { api PATCH "$window" "{\"timeout\":$timeout}" >/dev/null; }

# Renew only while this script lives: if it is killed, the window must run out.
while sleep $(((timeout + 2) / 3)) && kill -0 $$; do renew; done >/dev/null 2>&1 &
renewer=$!
"$@"
code=$?
kill "$renewer"
renew

# Load and ack until the router says how it ended. It refuses an ack that comes too
# early, and the answer to a reload may never arrive. While the window's health shows
# something down, nothing is acked, and so the window runs out.
give_up=$(($(date +%s) + 2 * timeout))
while [ "$(date +%s)" -le "$give_up" ]; do
	api POST "$window/reload" | member reload_error >&2
	state=$(api GET "$window")
	case $state in
	*'"detail":'*) echo "not acking, since something is down: $(printf %s "$state" | member detail)" >&2 ;;
	*'"pending_reloads": [ ], "settling": 0'*) api POST "$window" >/dev/null ;;
	esac
	case $(api GET "$window" | member phase) in
	committed) exit "$code" ;;
	rolledback*)
		api DELETE "$window" >/dev/null # tells the router that we know
		echo "rolled back" >&2
		exit 70
		;;
	esac
	sleep 1
done
echo "the outcome is unknown; when the router answers, see GET $window" >&2
exit 71
