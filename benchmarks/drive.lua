-- For wrk: sends the requests in a file in turn, and checks each reply against the one with its id.
local ffi = require("ffi")
ffi.cdef("int getpid(void); int kill(int, int);")
local SIGINT = 2
local requests, expected, threads = {}, {}, {}
local sent, received, once = 0, 0, false
wrong = 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  once = args[2] == "once"
  for request, reply in io.open(args[1], "rb"):read("*a"):gmatch("([^\1]*)\1([^\1]*)\1") do
    table.insert(requests, request)
    expected[request:match('"id": (%d+)') or "1"] = reply
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function response(status, headers, body)
  local id = body:sub(1, 40):match('"id":(%d+),') or "1"
  -- The end first, since searching the whole of a long page takes longer than serving it.
  local right = body:find(expected[id], -4096, true) or body:find(expected[id], 1, true)
  if status ~= 200 or not right then wrong = wrong + 1 end
  received = received + 1
  -- Again with each later reply, since wrk misses a signal that comes just as it starts.
  if once and received >= #requests then ffi.C.kill(ffi.C.getpid(), SIGINT) end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
