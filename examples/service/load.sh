#!/usr/bin/env bash
# Overloads the service with wrk, first on millpond and then on spawn_blocking, and prints what
# the clients saw. It starts its own servers on loopback, and ends after about 25 seconds.
# It fails if a request goes unanswered, the pool never fills, or its counters do not add up.
#
# Needs wrk, curl and jq.
set -euo pipefail
cd "$(dirname "$0")"

# Each client waits for its answer, pauses, and asks again: up to 8,000 requests a second in all.
# Without the pause, clients retrying their 503s would take the CPU from the work being measured.
readonly CLIENTS=800 MEAN_PAUSE_MS=100 LOAD_SECONDS=10 SETTLE_SECONDS=2
readonly THREADS=2 QUEUE=32 PRIMES_BELOW=30000

for tool in wrk curl jq; do
    command -v "$tool" >/dev/null || { echo "load.sh needs $tool" >&2; exit 2; }
done

service=$(cargo build --release --example service --message-format json-render-diagnostics |
    jq -r '.executable // empty')
scratch=$(mktemp -d)
trap 'for job in $(jobs -p); do kill -KILL "$job" 2>/dev/null || true; done; rm -r "$scratch"' EXIT

# Sets $server and $url.
start_service() {
    : >"$scratch/log"
    "$service" --threads "$THREADS" "$@" >>"$scratch/log" &
    server=$!
    for _ in {1..100}; do
        url=$(sed -n 's|^listening on \(http://127\.0\.0\.1:[0-9]*\)$|\1|p' "$scratch/log")
        [[ $url ]] && return
        sleep 0.1
    done
    echo "the service did not start" >&2
    exit 1
}

stop_service() {
    kill -TERM "$server"
    for _ in {1..100}; do
        kill -0 "$server" 2>/dev/null || { wait "$server"; return; }
        sleep 0.1
    done
    echo "the service did not drain" >&2
    exit 1
}

# Sets $seen to the clients' figures, as JSON, and prints them.
overload() {
    local seconds=$((LOAD_SECONDS + SETTLE_SECONDS)) memory=() client second
    wrk --threads 1 --connections "$CLIENTS" --duration "$seconds" --timeout "$SETTLE_SECONDS" \
        --script load.lua "$url/primes?below=$PRIMES_BELOW" \
        -- "$LOAD_SECONDS" "$MEAN_PAUSE_MS" >"$scratch/wrk" &
    client=$!
    for ((second = 0; second < seconds; second++)); do
        memory+=("$(ps -o rss= -p "$server")")
        sleep 1
    done
    wait "$client"

    seen=$(tail -n 1 "$scratch/wrk")
    jq -r '"  sent: \(.sent)",
        "  answered, by status: \(.statuses | to_entries | map("\(.key): \(.value)") | join(", "))",
        "  socket errors: \(.socket_errors), time-outs: \(.timeouts)",
        "  accepted requests, ms: p50 \(.p50), p99 \(.p99), max \(.max)"' <<<"$seen"
    jq -rs '"  resident MiB, each second: \(map(. / 102.4 | round / 10 | tostring) | join(" "))"' \
        <<<"${memory[*]}"
    check "every request was answered" '.sent > 0 and .sent == (.statuses | add)' "$seen"
}

# check CLAIM JQ_TEST JSON
failed=0
check() {
    if jq -e --argjson seen "$seen" "$2" <<<"$3" >/dev/null; then
        echo "  $1: yes"
    else
        echo "  $1: NO"
        failed=1
    fi
}

echo "millpond, $THREADS threads and a queue of $QUEUE"
start_service --queue "$QUEUE"
overload
stats=$(curl --silent --show-error --fail --noproxy '*' --max-time 5 "$url/stats")
jq -r '"  pool: accepted \(.accepted), completed \(.completed), expired \(.expired), cancelled \(.cancelled), rejected \(.rejected)"' <<<"$stats"
check "the load was past capacity" '.rejected > .accepted' "$stats"
check "the counters add up" '.accepted ==
    .completed + .panicked + .cancelled + .expired + .evicted + .returned + .queued + .active' "$stats"
check "completed, rejected and expired equal the 200s, 503s and 504s" \
    '[.completed, .rejected, .expired] == ([$seen.statuses["200", "503", "504"]] | map(. // 0))' "$stats"
stop_service

echo "spawn_blocking, $THREADS threads"
start_service --spawn-blocking
overload
stop_service

exit "$failed"
