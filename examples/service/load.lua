-- The wrk side of load.sh, which runs wrk with one thread.
--
-- wrk's own percentiles mix quick refusals with real answers. So each request carries the time
-- at which it was sent as its x-request-id, the service echoes that, and only 200s are timed.

local ffi = require("ffi")
ffi.cdef([[
  struct timespec { long seconds; long nanoseconds; };
  int clock_gettime(int clock, struct timespec *time);
]])
local MONOTONIC = ffi.os == "OSX" and 6 or 1
local time = ffi.new("struct timespec")

local function now_ms()
  ffi.C.clock_gettime(MONOTONIC, time)
  return tonumber(time.seconds) * 1e3 + tonumber(time.nanoseconds) / 1e6
end

local NEVER_MS = 3600 * 1000
local mean_pause_ms, stop_at, started

-- Globals, because done() runs in another Lua state and reads them through thread:get().
sent, statuses, accepted_ms = 0, {}, {}

function init(args)
  stop_at = now_ms() + tonumber(args[1]) * 1000
  mean_pause_ms = tonumber(args[2])
end

-- Sending stops before wrk does, so a request left without an answer is the service's fault.
function delay()
  started = true
  local pause = math.random(0, 2 * mean_pause_ms)
  return now_ms() + pause < stop_at and pause or NEVER_MS
end

function request()
  -- Before it starts, wrk asks for one request that it only checks.
  if started then sent = sent + 1 end
  return wrk.format(nil, nil, { ["x-request-id"] = string.format("%.3f", now_ms()) })
end

function response(status, headers)
  local key = tostring(status)
  statuses[key] = (statuses[key] or 0) + 1
  if status == 200 then
    accepted_ms[#accepted_ms + 1] = now_ms() - tonumber(headers["x-request-id"])
  end
end

local client

function setup(thread)
  client = thread
end

-- Prints one line of JSON, the last of wrk's output.
function done(summary)
  local by_status = {}
  for status, count in pairs(client:get("statuses")) do
    by_status[#by_status + 1] = string.format('"%s": %d', status, count)
  end
  table.sort(by_status)

  local times = client:get("accepted_ms")
  table.sort(times)
  local function quantile(share)
    return #times > 0 and string.format("%.1f", times[math.ceil(share * #times)]) or "null"
  end

  local errors = summary.errors
  print(string.format(
    '{"sent": %d, "statuses": {%s}, "socket_errors": %d, "timeouts": %d, "p50": %s, "p99": %s, "max": %s}',
    client:get("sent"), table.concat(by_status, ", "),
    errors.connect + errors.read + errors.write, errors.timeout,
    quantile(0.5), quantile(0.99), quantile(1)))
end
